// Both libraries report a failure by longjmp, since no exception can pass through C on 32-bit ARM.
// So what must be freed is made before setjmp.
#include "decode.h"

#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <memory>
// These need FILE.
#include <jerror.h>
#include <jpeglib.h>

namespace {

using Pixels = OwnedTensor<uint8_t>;

Pixels Allocate(size_t rows, size_t cols, uint64_t most_pixels) {
  const uint64_t shorter = std::min(rows, cols), longer = std::max(rows, cols);
  Require(shorter * longer <= most_pixels,
          "it has over " + std::to_string(most_pixels) + " pixels");
  Require(longer <= 100 * shorter, "one side is over 100 times the other");
  Pixels pixels = Pixels::channels_last({1, 3, rows, cols});
  Require(pixels.data() != nullptr, "there is no memory for it");
  return pixels;
}

struct JpegErrors : jpeg_error_mgr {
  std::jmp_buf handler;
};

void ReadJpeg(FILE* file, uint64_t most_pixels, Pixels& pixels) {
  JpegErrors errors = {};
  jpeg_decompress_struct jpeg = {};
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &jpeg, jpeg_destroy_decompress);
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr self) {
    std::longjmp(static_cast<JpegErrors*>(self->err)->handler, 1);
  };
  // Cameras' files often draw a warning, but one that ends early would be filled with grey.
  errors.emit_message = [](j_common_ptr self, int) {
    if (self->err->msg_code == JWRN_JPEG_EOF) self->err->error_exit(self);
  };
  if (setjmp(errors.handler) != 0) {
    char message[JMSG_LENGTH_MAX];
    errors.format_message(reinterpret_cast<j_common_ptr>(&jpeg), message);
    throw std::runtime_error(message);
  }
  jpeg_create_decompress(&jpeg);
  jpeg_stdio_src(&jpeg, file);
  jpeg_read_header(&jpeg, TRUE);
  pixels = Allocate(jpeg.image_height, jpeg.image_width, most_pixels);
  const bool is_cmyk = jpeg.num_components == 4;
  jpeg.out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
  jpeg_start_decompress(&jpeg);
  JSAMPARRAY row = jpeg.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&jpeg), JPOOL_IMAGE,
                                          4 * jpeg.image_width, 1);
  for (uint8_t* to = pixels.data(); jpeg.output_scanline < jpeg.image_height;) {
    jpeg_read_scanlines(&jpeg, row, 1);
    for (size_t col = 0; col < jpeg.image_width; ++col) {
      const uint8_t* from = row[0] + col * jpeg.output_components;
      const int white = is_cmyk ? from[3] : 255;  // CMYK is stored inverted, as Adobe does it
      for (size_t i = 0; i < 3; ++i) *to++ = static_cast<uint8_t>((from[i] * white + 127) / 255);
    }
  }
}

struct PngReader {
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = nullptr;
  png_infop info = nullptr;
  std::string failure;
};

void ReadPng(FILE* file, uint64_t most_pixels, Pixels& pixels) {
  const auto reader = std::make_unique<PngReader>();
  const auto fail = [](png_structp self, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(self))->failure = message;
    png_longjmp(self, 1);
  };
  png_structp png = reader->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, reader.get(), fail,
                                                         [](png_structp, const char*) {});
  png_infop info = reader->info = png_create_info_struct(png);
  Require(info != nullptr, "libpng cannot start");
  if (setjmp(png_jmpbuf(png)) != 0) throw std::runtime_error("bad PNG: " + reader->failure);
  png_init_io(png, file);
  png_read_info(png, info);
  const size_t rows = png_get_image_height(png, info), cols = png_get_image_width(png, info);
  pixels = Allocate(rows, cols, most_pixels);
  png_set_expand(png);
  png_set_strip_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  const size_t passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  for (size_t line = 0; line < passes * rows; ++line)
    png_read_row(png, pixels.data() + line % rows * cols * 3, nullptr);
}

}  // namespace

Pixels Decode(const std::string& path, uint64_t most_pixels) try {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  Require(file != nullptr, "it cannot be opened");
  const int first = std::fgetc(file.get());
  Require(first == 0xFF || first == 0x89, "it is neither a JPEG nor a PNG");
  std::ungetc(first, file.get());
  Pixels pixels;
  (first == 0xFF ? ReadJpeg : ReadPng)(file.get(), most_pixels, pixels);
  return pixels;
} catch (const std::exception& failure) {
  throw std::runtime_error(path + ": " + failure.what());
}
