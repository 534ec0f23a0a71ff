// What doctor sees in made-up /dev, /proc and /sys.

#include "diagnosis/obstacles.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "gpuassay/scratch.hpp"

namespace gpuassay::diagnosis {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;

std::string text_of(const std::optional<protocol::Problem>& problem) {
  return problem ? problem->cause + " | " + problem->advice : "";
}

/// A sound host with one NVIDIA card, for a test to break.
class Obstacles : public testing::Test {
 protected:
  Obstacles() {
    add_card("0000:01:00.0", "0x10de", "nvidia");
    write("sys/bus/pci/devices/0000:01:00.1/vendor", "0x10de");
    write("sys/bus/pci/devices/0000:01:00.1/class", "0x040300");  // Its sound.
    write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15  Release");
    write("proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t H200\nGPU UUID: \t GPU-e3f822b9-8c5f");
    for (const char* node : {"dev/nvidiactl", "dev/nvidia3", "dev/nvidia-uvm"}) {
      write(node);
    }
  }

  void write(const fs::path& file, const std::string& text = "") const {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
    fs::permissions(root / file, fs::perms{0666});
  }

  void remove(const fs::path& file) const { fs::remove_all(root / file); }

  void add_card(const std::string& address, const std::string& vendor, const std::string& module) const {
    const fs::path device = "sys/bus/pci/devices/" + address;
    remove(device);
    write(device / "vendor", vendor);
    write(device / "class", "0x030200");
    if (!module.empty()) fs::create_symlink("../../drivers/" + module, root / device / "driver");
  }

  // Nothing is forbidden to root, so root looks as another user.
  Machine look() const {
    const bool is_root = getuid() == 0;
    fs::permissions(root, fs::perms{0755});
    EXPECT_TRUE(!is_root || setresuid(65534, 0, 0) == 0);
    Machine machine(root);
    EXPECT_TRUE(!is_root || setresuid(0, 0, 0) == 0);
    return machine;
  }

  std::string obstacle(int status = 999, const std::string& version = "550.54.15") const {
    return text_of(find_nvidia_obstacle({.library = "/lib/libcuda.so." + version, .status = status}, look()));
  }

  std::string without_library() const { return text_of(find_nvidia_obstacle({.is_missing = true}, look())); }

  std::string hiding(const std::string& value) const { return text_of(find_hiding({.visible = value}, look())); }

  std::string render_obstacle() const {
    const auto problems = find_render_obstacles(look());
    return problems.empty() ? "" : text_of(problems.front());
  }

  ScratchFolder folder;
  fs::path root = folder.path();
};

TEST_F(Obstacles, ASoundHostHasNone) {
  EXPECT_EQ(obstacle(), "");
  EXPECT_EQ(render_obstacle(), "");
}

TEST_F(Obstacles, TheVariableHidesAllIfItsFirstEntryIsNoDevice) {
  for (const std::string value : {"", "1", "3,0", "-1", "all", "GPU-ffff"}) {
    EXPECT_THAT(hiding(value), ContainsRegex("=\"" + value + "\" hides.*could use 1 GPU.*set it to 0"));
  }
  for (const char* value : {"0", "0,7", "GPU-e3f8", "MIG-1234"}) {
    EXPECT_EQ(hiding(value), "");
  }
  write("dev/nvidia4");
  EXPECT_EQ(hiding("1"), "");
  EXPECT_THAT(hiding("2"), HasSubstr("from 0 to 1"));
}

TEST_F(Obstacles, NoCardIsToldFromNoModule) {
  remove("dev");
  add_card("0000:01:00.0", "0x10de", "");
  EXPECT_THAT(obstacle(), HasSubstr("nvidia 550.54.15 has not taken the NVIDIA GPU at PCI 0000:01:00.0"));
  remove("proc");
  EXPECT_THAT(without_library(), ContainsRegex("0000:01:00.0, but the kernel module nvidia is not loaded.*modprobe"));
  add_card("0000:01:00.0", "0x10de", "nouveau");
  EXPECT_THAT(without_library(), HasSubstr("held by the kernel module nouveau"));
  remove("sys/bus/pci/devices/0000:01:00.0");
  write(".dockerenv");
  EXPECT_THAT(without_library(), HasSubstr("no NVIDIA GPU among the 1 device on"));
  write("dev/dxg");
  EXPECT_EQ(without_library(), "");
}

TEST_F(Obstacles, MissingNodesHaveAnotherRemedyInAContainer) {
  remove("dev/nvidia-uvm");
  EXPECT_THAT(obstacle(), ContainsRegex("there is no /dev/nvidia-uvm .*nvidia-modprobe -u"));
  EXPECT_EQ(obstacle(100), "");
  remove("dev");
  EXPECT_THAT(obstacle(100), ContainsRegex("there is no /dev/nvidiactl or /dev/nvidiaN .*nvidia-modprobe"));
  write("run/.containerenv");
  EXPECT_THAT(without_library(), ContainsRegex("550.54.15, but this container has no /dev/nvidiactl.*--gpus all"));
}

TEST_F(Obstacles, AForbiddenNodeIsNamedWithItsMode) {
  for (const std::string node : {"dev/nvidia-uvm", "dev/nvidia3", "dev/nvidiactl"}) {
    fs::permissions(root / node, fs::perms{0444});
    EXPECT_THAT(obstacle(), HasSubstr("may not read and write /" + node + " (mode 0444, group "));
  }
  Machine machine = look();
  machine.nvidia_control = Node{"/dev/nvidiactl", EACCES, 0660, "video"};
  EXPECT_THAT(text_of(find_nvidia_obstacle({}, machine)), HasSubstr("join the group video"));
  machine.nvidia_control = Node{"/dev/nvidiactl", EPERM};
  EXPECT_THAT(text_of(find_nvidia_obstacle({}, machine)), HasSubstr("control group may not use /dev/nvidiactl"));
}

TEST_F(Obstacles, TheCardOfAnotherJobIsNone) {
  write("dev/nvidia0");
  fs::permissions(root / "dev/nvidia0", fs::perms::none);
  EXPECT_EQ(obstacle(), "");
  EXPECT_THAT(hiding("1"), HasSubstr("could use 1 GPU"));
}

TEST_F(Obstacles, TheLibraryMustBeTheModules) {
  EXPECT_THAT(obstacle(803, "570.86.10"), ContainsRegex("is 550.54.15, but /lib/libcuda.* is 570.86.10 . reboot"));
  EXPECT_THAT(obstacle(803, "535.54.03"), HasSubstr("install libcuda of driver 550.54.15"));
  EXPECT_EQ(obstacle(100, "570.86.10"), "");
  EXPECT_EQ(obstacle(803, "1"), "");
  EXPECT_THAT(without_library(), ContainsRegex("no libcuda.so.1 .*install libcuda of driver 550.54.15"));
  write("usr/lib64/libcuda.so.550.54.15");
  EXPECT_THAT(obstacle(804, "570.86.10"), HasSubstr("to /usr/lib64/libcuda.so.550.54.15 first"));
}

TEST_F(Obstacles, OtherVendorsNeedAModuleAndNodes) {
  add_card("0000:02:00.0", "0x1002", "");
  EXPECT_THAT(render_obstacle(), ContainsRegex("no kernel module holds the AMD GPU.*amdgpu"));
  add_card("0000:02:00.0", "0x1002", "amdgpu");
  write(".dockerenv");
  EXPECT_THAT(render_obstacle(), HasSubstr("--device /dev/dri --device /dev/kfd"));
  write("dev/dri/renderD128");
  EXPECT_THAT(render_obstacle(), HasSubstr("no /dev/kfd"));
  write("dev/kfd");
  EXPECT_EQ(render_obstacle(), "");
  for (const std::string node : {"dev/kfd", "dev/dri/renderD128"}) {
    fs::permissions(root / node, fs::perms::none);
    EXPECT_THAT(render_obstacle(), HasSubstr("may not read and write /" + node));
  }
}

}  // namespace
}  // namespace gpuassay::diagnosis
