// What each object must say of itself. Counts of references and of maps are left out, which the specification calls
// stale at once.

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

struct Question {
  std::string function;
  Value name;
  std::size_t bytes;  ///< 0 for text.
  Value answer;
  Relation relation = Relation::equal;
  std::string text = {};
  Arguments before = {};  ///< Between the object and the name.
  Value status = NAMED(CL_SUCCESS);
};

/// Gathers the questions of one function.
struct Questions {
  std::vector<Question> all = {};
  std::string function = {};
  Arguments before = {};

  void by(std::string name, Arguments leading = {}) {
    function = std::move(name);
    before = std::move(leading);
  }
  template <class Type>
  void add(const Value& name, const Value& answer, Relation relation = Relation::equal) {
    all.push_back({function, name, sizeof(Type), answer, relation, {}, before});  // NOLINT(bugprone-sizeof-expression)
  }
  void add_text(const Value& name, std::string text) {
    all.push_back({function, name, 0, {}, {}, std::move(text), before});
  }
  void add_refused(const Value& name, const Value& status) {
    add<std::size_t>(name, {});
    all.back().status = status;
  }
};

Value context_of(const Model& model, const Object& object) {
  return model.contexts[object.context].handle;
}

const Device& device_of(const Model& model, const Object& object) {
  return model.devices[model.contexts[object.context].device];
}

void add_questions(const Model& model, const Device& device, Questions& list) {
  list.by("clGetDeviceInfo");
  list.add<cl_platform_id>(NAMED(CL_DEVICE_PLATFORM), platform);
  list.add<cl_device_id>(NAMED(CL_DEVICE_PARENT_DEVICE), device.index > 0 ? Value(root_device) : null);
  if (device.index > 0) list.add<cl_uint>(NAMED(CL_DEVICE_MAX_COMPUTE_UNITS), device.compute_units);
  if (!model.target->images.empty())
    list.add<std::size_t>(NAMED(CL_DEVICE_IMAGE2D_MAX_WIDTH), 2048, Relation::at_least);
  if (!model.target->is_full_profile) return;
  list.add<cl_bool>(NAMED(CL_DEVICE_COMPILER_AVAILABLE), truth(true));
  list.add<cl_bool>(NAMED(CL_DEVICE_LINKER_AVAILABLE), truth(true));
  list.add<cl_bitfield>(NAMED(CL_DEVICE_SINGLE_FP_CONFIG), NAMED(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN),
                        Relation::has_bits);
}

void add_questions(const Model& model, const Context& context, Questions& list) {
  list.by("clGetContextInfo");
  list.add<cl_uint>(NAMED(CL_CONTEXT_NUM_DEVICES), 1);
  list.add<cl_device_id>(NAMED(CL_CONTEXT_DEVICES), device_of(model, context).handle);
}

void add_questions(const Model& model, const Queue& queue, Questions& list) {
  list.by("clGetCommandQueueInfo");
  list.add<cl_context>(NAMED(CL_QUEUE_CONTEXT), context_of(model, queue));
  list.add<cl_device_id>(NAMED(CL_QUEUE_DEVICE), device_of(model, queue).handle);
  list.add<cl_bitfield>(NAMED(CL_QUEUE_PROPERTIES), queue.properties);
}

void add_image_questions(const Model& model, const Memory& image, Questions& list) {
  const int plain_axes = image.type->axes - (image.type->is_array ? 1 : 0);
  const cl_image_format format{static_cast<cl_uint>(image.format->order.number),
                               static_cast<cl_uint>(image.format->type.number)};
  list.by("clGetImageInfo");
  list.add<cl_image_format>(NAMED(CL_IMAGE_FORMAT), std::bit_cast<Word>(format));
  list.add<std::size_t>(NAMED(CL_IMAGE_ELEMENT_SIZE), image.format->bytes());
  list.add<std::size_t>(NAMED(CL_IMAGE_ROW_PITCH), image.format->bytes() * image.extents[0], Relation::at_least);
  if (image.type->axes == plain_axes && plain_axes < 3) list.add<std::size_t>(NAMED(CL_IMAGE_SLICE_PITCH), 0);
  list.add<std::size_t>(NAMED(CL_IMAGE_WIDTH), image.extents[0]);
  list.add<std::size_t>(NAMED(CL_IMAGE_HEIGHT), plain_axes > 1 ? image.extents[1] : 0);
  list.add<std::size_t>(NAMED(CL_IMAGE_DEPTH), plain_axes > 2 ? image.extents[2] : 0);
  list.add<std::size_t>(NAMED(CL_IMAGE_ARRAY_SIZE), image.type->is_array ? image.extents.at(plain_axes) : 0);
  list.add<cl_mem>(NAMED(CL_IMAGE_BUFFER), image.parent ? Value(model.memories[*image.parent].handle) : null);
  list.add<cl_uint>(NAMED(CL_IMAGE_NUM_MIP_LEVELS), 0);
  list.add<cl_uint>(NAMED(CL_IMAGE_NUM_SAMPLES), 0);
}

void add_questions(const Model& model, const Memory& memory, Questions& list) {
  const bool is_buffer = memory.form == Form::buffer;
  list.by("clGetMemObjectInfo");
  list.add<cl_context>(NAMED(CL_MEM_CONTEXT), context_of(model, memory));
  list.add<cl_uint>(NAMED(CL_MEM_TYPE), is_buffer ? NAMED(CL_MEM_OBJECT_BUFFER) : memory.type->constant);
  list.add<cl_bitfield>(NAMED(CL_MEM_FLAGS),
                        memory.flags.number | (is_buffer ? memory.access & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) : 0),
                        Relation::has_bits);
  list.add<std::size_t>(NAMED(CL_MEM_SIZE), memory.bytes, is_buffer ? Relation::equal : Relation::at_least);
  list.add<void*>(NAMED(CL_MEM_HOST_PTR), memory.host);
  list.add<cl_mem>(NAMED(CL_MEM_ASSOCIATED_MEMOBJECT),
                   memory.parent ? Value(model.memories[*memory.parent].handle) : null);
  list.add<std::size_t>(NAMED(CL_MEM_OFFSET), is_buffer ? memory.base : 0);
  if (model.target->version >= "2.0") list.add<cl_bool>(NAMED(CL_MEM_USES_SVM_POINTER), truth(false));
  if (!is_buffer) add_image_questions(model, memory, list);
}

void add_questions(const Model& model, const Sampler& sampler, Questions& list) {
  list.by("clGetSamplerInfo");
  list.add<cl_context>(NAMED(CL_SAMPLER_CONTEXT), context_of(model, sampler));
  list.add<cl_bool>(NAMED(CL_SAMPLER_NORMALIZED_COORDS), sampler.normalized);
  list.add<cl_uint>(NAMED(CL_SAMPLER_ADDRESSING_MODE), sampler.addressing);
  list.add<cl_uint>(NAMED(CL_SAMPLER_FILTER_MODE), sampler.filter);
}

void add_questions(const Model& model, const Program& program, Questions& list, bool is_beside) {
  const Device& device = device_of(model, program);
  list.by("clGetProgramInfo");
  list.add<cl_context>(NAMED(CL_PROGRAM_CONTEXT), context_of(model, program));
  list.add<cl_uint>(NAMED(CL_PROGRAM_NUM_DEVICES), 1);
  list.add<cl_device_id>(NAMED(CL_PROGRAM_DEVICES), device.handle);
  if (program.has_source) list.add_text(NAMED(CL_PROGRAM_SOURCE), std::string(embedded("calls.cl")));
  if (is_beside) return;
  const Stage stage = program.stage;
  if (stage == Stage::executable)
    list.add<std::size_t>(NAMED(CL_PROGRAM_NUM_KERNELS), model.target->images.empty() ? 1 : 2);
  if (!program.has_been_executable) {
    list.add_refused(NAMED(CL_PROGRAM_NUM_KERNELS), NAMED(CL_INVALID_PROGRAM_EXECUTABLE));
    list.add_refused(NAMED(CL_PROGRAM_KERNEL_NAMES), NAMED(CL_INVALID_PROGRAM_EXECUTABLE));
  }
  if (stage == Stage::source) list.add<std::size_t>(NAMED(CL_PROGRAM_BINARY_SIZES), 0);
  if (device.references == 0) return;
  list.by("clGetProgramBuildInfo", {device.handle});
  const bool is_unbuilt = stage == Stage::source || stage == Stage::binary;
  list.add<cl_int>(NAMED(CL_PROGRAM_BUILD_STATUS), is_unbuilt               ? NAMED(CL_BUILD_NONE)
                                                   : stage == Stage::failed ? NAMED(CL_BUILD_ERROR)
                                                                            : NAMED(CL_BUILD_SUCCESS));
  if (program.options) list.add_text(NAMED(CL_PROGRAM_BUILD_OPTIONS), *program.options);
  if (is_unbuilt) list.add_text(NAMED(CL_PROGRAM_BUILD_LOG), "");
  const std::map<Stage, Value> types{{Stage::source, NAMED(CL_PROGRAM_BINARY_TYPE_NONE)},
                                     {Stage::compiled, NAMED(CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT)},
                                     {Stage::library, NAMED(CL_PROGRAM_BINARY_TYPE_LIBRARY)},
                                     {Stage::executable, NAMED(CL_PROGRAM_BINARY_TYPE_EXECUTABLE)}};
  if (types.contains(stage)) list.add<cl_uint>(NAMED(CL_PROGRAM_BINARY_TYPE), types.at(stage));
}

void add_questions(const Model& model, const Kernel& kernel, Questions& list, bool is_beside) {
  const Program& program = model.programs[kernel.program];
  list.by("clGetKernelInfo");
  list.add<cl_context>(NAMED(CL_KERNEL_CONTEXT), context_of(model, kernel));
  list.add<cl_program>(NAMED(CL_KERNEL_PROGRAM), program.handle);
  list.add<cl_uint>(NAMED(CL_KERNEL_NUM_ARGS), kernel.fetches ? 4 : 7);
  list.add_text(NAMED(CL_KERNEL_FUNCTION_NAME), kernel.fetches ? "fetch" : "add");
  if (program.options == "-cl-kernel-arg-info") {
    list.by("clGetKernelArgInfo", {0});
    list.add_text(NAMED(CL_KERNEL_ARG_NAME), "to");
    list.add_text(NAMED(CL_KERNEL_ARG_TYPE_NAME), "uchar*");
    list.add<cl_uint>(NAMED(CL_KERNEL_ARG_ADDRESS_QUALIFIER), NAMED(CL_KERNEL_ARG_ADDRESS_GLOBAL));
    list.add<cl_uint>(NAMED(CL_KERNEL_ARG_ACCESS_QUALIFIER), NAMED(CL_KERNEL_ARG_ACCESS_NONE));
  }
  if (is_beside) return;
  // With one device, none need be named.
  list.by("clGetKernelWorkGroupInfo", {null});
  list.add<std::size_t>(NAMED(CL_KERNEL_WORK_GROUP_SIZE), 1, Relation::at_least);
  list.add<cl_ulong>(NAMED(CL_KERNEL_LOCAL_MEM_SIZE), kernel.local_bytes, Relation::at_least);
}

void add_questions(const Model& model, const Event& event, Questions& list, bool is_beside) {
  list.by("clGetEventInfo");
  list.add<cl_context>(NAMED(CL_EVENT_CONTEXT), context_of(model, event));
  list.add<cl_uint>(NAMED(CL_EVENT_COMMAND_TYPE), event.type);
  if (!event.queue) list.add<cl_command_queue>(NAMED(CL_EVENT_COMMAND_QUEUE), null);
  if (is_beside) return;
  if (event.queue && model.queues[*event.queue].references > 0)
    list.add<cl_command_queue>(NAMED(CL_EVENT_COMMAND_QUEUE), model.queues[*event.queue].handle);
  const Value status = NAMED(CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (model.is_done(event.command)) return list.add<cl_int>(status, NAMED(CL_COMPLETE));
  if (!event.queue) return list.add<cl_int>(status, NAMED(CL_SUBMITTED));
  list.add<cl_int>(status, model.is_held(event.command) ? NAMED(CL_SUBMITTED) : NAMED(CL_COMPLETE), Relation::at_least);
}

std::vector<Question> questions_for(const Model& model, const Object& object, bool is_beside) {
  Questions list;
  const Index index = object.index;
  if (object.kind == Kind::device) add_questions(model, model.devices[index], list);
  if (object.kind == Kind::context) add_questions(model, model.contexts[index], list);
  if (object.kind == Kind::queue) add_questions(model, model.queues[index], list);
  if (object.kind == Kind::memory) add_questions(model, model.memories[index], list);
  if (object.kind == Kind::sampler) add_questions(model, model.samplers[index], list);
  if (object.kind == Kind::program) add_questions(model, model.programs[index], list, is_beside);
  if (object.kind == Kind::kernel) add_questions(model, model.kernels[index], list, is_beside);
  if (object.kind == Kind::event) add_questions(model, model.events[index], list, is_beside);
  return list.all;
}

void put(Model& model, const Object& object, const Question& question) {
  const bool is_text = question.bytes == 0;
  const bool is_answered = question.status.number == 0;
  const Word bytes = is_text ? question.text.size() + 1 : question.bytes;
  const auto call = [&](const Value& room, const Argument& answer, const Argument& size) {
    Arguments arguments{object.handle};
    arguments.insert(arguments.end(), question.before.begin(), question.before.end());
    arguments.insert(arguments.end(), {question.name, room, answer, size});
    model.call(question.function, arguments, question.status);
  };
  const std::string& name = question.name.spelling;
  model.choose.words.insert(name);
  if (object.kind == Kind::event && model.is_done(model.events[object.index].command))
    model.choose.words.insert("ended");
  if (object.kind == Kind::program) {
    const Program& program = model.programs[object.index];
    if (program.stage == Stage::source) model.choose.words.insert("unbuilt");
    if (!program.has_been_executable) model.choose.words.insert("unlinked");
  }
  const std::size_t form = model.choose.one_of("form", {"answer", "answer_and_size", "size_only"}, 55);
  const Slot size = form > 0 ? model.variable("size", "size_t", sizeof(std::size_t)) : Slot{};
  const Argument size_out = form > 0 ? Argument(Out{size}) : null;
  if (form == 2) {
    call(0, null, size_out);
  } else if (is_text) {
    // With room to spare, so that a wrong text is shown.
    const Slot answer = model.variable("answer", "char*");
    model.emit(Allocate{answer, bytes + KiB});
    model.emit(Paint{answer, model.fresh(bytes + KiB, "the host")});
    call(bytes + KiB, answer, size_out);
    model.emit(ExpectText{name, answer, model.text("expected", question.text)});
  } else {
    const Slot answer = model.variable("answer", bytes == sizeof(cl_int) ? "cl_int" : "cl_long", bytes);
    model.emit(Assign{answer, -7777});
    call(bytes, Out{answer}, size_out);
    if (is_answered) model.expect(name, answer, question.relation, question.answer);
  }
  if (form > 0 && is_answered) model.expect("the size of " + name, size, Relation::equal, bytes);
}

template <Kind kind>
void query(Model& model) {
  std::vector<Object*> found = model.objects();
  if (kind == Kind::device) found.insert(found.begin(), &model.devices.front());
  std::erase_if(found, [&](const Object* one) {
    return one->kind != kind || one->references == 0 ||
           (kind == Kind::memory && model.memories[one->index].form == Form::svm);
  });
  ask(model, model.pick("object", found), false);
}

// It is what shows that a command has not waited.
void ask_status(Model& model) {
  const Event& event = model.pick("object", model.events, {},
                                  [&](const Event& one) { return !model.gate || model.is_held(one.command); });
  if (model.choose.flag("paused", 30, model.gate.has_value())) model.emit(Pause{1});
  put(model, event, questions_for(model, event, false).back());
}

void list_formats(Model& model) {
  need(!model.target->images.empty());
  const Slot count = model.variable("count", "cl_uint", sizeof(cl_uint));
  model.call("clGetSupportedImageFormats",
             {model.pick_context().handle, NAMED(CL_MEM_READ_ONLY), NAMED(CL_MEM_OBJECT_IMAGE2D), 0, null, Out{count}});
  model.expect("the count of formats", count, Relation::at_least, 10);
}

}  // namespace

void ask(Model& model, const Object& object, bool is_beside) {
  const std::vector<Question> questions = questions_for(model, object, is_beside);
  std::vector<std::string> names(questions.size());
  std::ranges::transform(questions, names.begin(), [](const Question& one) { return one.name.spelling; });
  put(model, object, questions[model.choose.pick("question", names)]);
}

Rows query_rows() {
  return {
      {"clGetDeviceInfo", 2, query<Kind::device>,
       "A device has the facts and the least values of the table of clGetDeviceInfo.", 30},
      {"clGetContextInfo", 1, query<Kind::context>, "A context gives what it was made with (clGetContextInfo)."},
      {"clGetCommandQueueInfo", 2, query<Kind::queue>, "A queue gives what it was made with (clGetCommandQueueInfo)."},
      {"clGetMemObjectInfo", 9, query<Kind::memory>,
       "A memory object gives what it was made with or inherits (clGetMemObjectInfo, clGetImageInfo)."},
      {"clGetSamplerInfo", 4, query<Kind::sampler>, "A sampler gives what it was made with (clGetSamplerInfo)."},
      {"clGetProgramInfo", 9, query<Kind::program>,
       "A program gives what it was made with, and how its last build went (clGetProgramInfo, clGetProgramBuildInfo)."},
      {"clGetKernelInfo", 7, query<Kind::kernel>,
       "A kernel gives what its source and arguments make it (clGetKernelInfo, clGetKernelArgInfo, "
       "clGetKernelWorkGroupInfo)."},
      {"clGetEventInfo", 4, query<Kind::event>,
       "An event gives its command's type, queue, context and status (clGetEventInfo)."},
      {"event_status", 6, ask_status,
       "A command does not run before all that it waits for has ended, and is complete once it has been waited for "
       "(OpenCL API, Execution Model; clGetEventInfo)."},
      {"clGetSupportedImageFormats", 1, list_formats,
       "A device with images has at least ten formats (OpenCL API, Minimum List of Supported Image Formats).", 20}};
}

}  // namespace gpuassay::opencl_calls
