target_sources(gpuassay PRIVATE ../cli/history_commands.cpp)
