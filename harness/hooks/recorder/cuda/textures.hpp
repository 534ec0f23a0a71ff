#pragma once

#include "hooks/recorder/cuda/calls.hpp"

namespace gpuassay::recorder {

/// The handlers of the calls that make and destroy texture objects and surface objects.
const std::map<CUpti_CallbackId, Handler>& texture_handlers();

/// Makes images of the arguments that are such objects' handles. Throws std::runtime_error for one that has no such
/// form.
void find_textures(Capture& capture);
/// Copies the texels of one of the regions that it added.
bool read_texture(const Region& region, char* to, CUstream stream);

}  // namespace gpuassay::recorder
