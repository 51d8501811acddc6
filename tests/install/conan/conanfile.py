"""What `conan create` tests the package with."""

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, cmake_layout


class Consumer(ConanFile):
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeDeps", "CMakeToolchain"

    def requirements(self):
        self.requires(self.tested_reference_str)

    def layout(self):
        cmake_layout(self, build_folder="../../../build/conan")

    def build(self):
        cmake = CMake(self)
        cmake.configure(variables={"HAS_POOL": self.dependencies["softhalf"].options.pool})
        cmake.build()

    def test(self):
        if can_run(self):
            CMake(self).ctest(cli_args=["--verbose", "--no-tests=error"])
