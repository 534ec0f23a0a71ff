# gpuassay_add_layer(FOLDER [USES FOLDER_NAME...] [LINKS TARGET...] [EXCEPT FILE...]) makes the library gpuassay_NAME
# of a folder's .cpp files. It can include "NAME/..." of itself and of the layers that it uses, and of no other. Those
# must have been added before it, so the layers cannot form a ring.
function(gpuassay_add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS;EXCEPT")
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(TRANSFORM layer_EXCEPT PREPEND "${folder}/")
  list(REMOVE_ITEM sources ${layer_EXCEPT} "")
  add_library(gpuassay_${name} STATIC ${sources})

  set(headers "${PROJECT_BINARY_DIR}/harness/layers/${name}")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${folder}" "${headers}/${name}" SYMBOLIC)
  target_include_directories(gpuassay_${name} PUBLIC "$<BUILD_INTERFACE:${headers}>")
  foreach(used IN LISTS layer_USES)
    if(NOT TARGET gpuassay_${used})
      message(FATAL_ERROR "${name} cannot use ${used}, which is not below it")
    endif()
    target_link_libraries(gpuassay_${name} PUBLIC gpuassay_${used})
  endforeach()
  target_link_libraries(gpuassay_${name} PRIVATE ${layer_LINKS})
endfunction()
