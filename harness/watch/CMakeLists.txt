gpuassay_add_layer(../watch USES ledger web LINKS ${json})
gpuassay_embed(gpuassay_watch watch/report.hpp gpuassay::watch timeline.css timeline.html timeline.js)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
