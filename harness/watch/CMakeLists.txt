target_sources(gpuassay PRIVATE ../cli/watch_command.cpp)
