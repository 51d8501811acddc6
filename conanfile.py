"""The Conan 2 recipe. In the source archive, `conan create .` needs no network."""

import re
from pathlib import Path
from typing import Any, ClassVar

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.apple import is_apple_os
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import rm, rmdir
from conan.tools.microsoft import is_msvc

required_conan_version = ">=2.4"


class Softhalf(ConanFile):  # type: ignore[misc]  # Conan has no types
    name = "softhalf"
    description = "bf16 and fp16 kernels for hardware without them"
    package_type = "library"
    # Conan replaces these two with objects.
    settings: Any = "os", "arch", "compiler", "build_type"
    options: Any = {  # noqa: RUF012
        "shared": [False, True],
        "pool": [False, True],
        "levels": [None, "ANY"],
    }
    default_options: ClassVar = {"shared": False, "pool": True, "levels": None}
    exports_sources = (
        "CMakeLists.txt",
        "cmake/*",
        "include/*",
        "integrations/*",
        "lib/*",
        "ports/*",
        "third_party/*",
    )
    test_package_folder = "tests/install/conan"

    def set_version(self) -> None:
        header = Path(self.recipe_folder, "include/softhalf/base.h").read_text()
        self.version = ".".join(re.findall(r"^#define SOFTHALF_VERSION_\w+ (\d+)", header, re.M))

    def config_options(self) -> None:
        if self.settings.os in ("baremetal", "Emscripten"):
            self.options.pool = False

    def validate_build(self) -> None:
        if is_msvc(self):
            raise ConanInvalidConfiguration("softhalf needs GCC or Clang: on Windows, MinGW-w64")

    def package_id(self) -> None:
        # The libraries have a C interface, and use no C++ runtime.
        self.info.settings.rm_safe("compiler.cppstd")
        self.info.settings.rm_safe("compiler.libcxx")

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables["SOFTHALF_EXAMPLES"] = False
        toolchain.cache_variables["SOFTHALF_POOL"] = bool(self.options.pool)
        toolchain.cache_variables["SOFTHALF_LEVELS"] = self.options.levels.value or ""
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        lib = Path(self.package_folder, "lib")
        # Conan writes its own files for CMake and pkg-config.
        rmdir(self, lib / "cmake")
        rmdir(self, lib / "pkgconfig")
        # The BLAS library is built both ways.
        for suffix in ("a",) if self.options.shared else ("so*", "*dylib"):
            rm(self, f"libsofthalf_cblas.{suffix}", lib)

    def package_info(self) -> None:
        # Conan's target for the whole package would bring BLAS names to all who link it.
        self.cpp_info.set_property("cmake_target_name", "softhalf::all")
        self.cpp_info.set_property("pkg_config_name", "softhalf-all")
        self.cpp_info.set_property("cmake_config_version_compat", "AnyNewerVersion")

        core = self.cpp_info.components["core"]
        core.set_property("cmake_target_name", "softhalf::softhalf")
        core.set_property("pkg_config_name", "softhalf")
        core.libs = ["softhalf"]
        if self.settings.os != "Windows":
            core.system_libs = ["m"]
        if self.options.pool and self.settings.os in ("Linux", "FreeBSD"):
            core.system_libs.append("pthread")

        if self.options.pool and self.settings.os != "Windows":
            cblas = self.cpp_info.components["cblas"]
            cblas.libs = ["softhalf_cblas"]
            cblas.requires = ["core"]
            if is_apple_os(self):
                cblas.exelinkflags = cblas.sharedlinkflags = ["-Wl,-U,_xerbla_"]
