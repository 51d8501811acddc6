// softhalf-classify: the five likeliest ImageNet classes of a picture.
#include <algorithm>
#include <numeric>

#include "image.h"
#include "program.h"
#include "resnet.h"

namespace {

void Classify(const cxxopts::ParseResult& arguments, const softhalf::Context& context) {
  Require(arguments.count("image") != 0, "give a model file and an image; see --help");
  const auto runs = arguments["runs"].as<size_t>();
  Require(runs > 0, "--runs must be at least 1");
  Checkpoint checkpoint;
  Check(checkpoint.open(arguments["model"].as<std::string>()));
  const Images image = LoadImage(context, arguments["image"].as<std::string>());
  const ResNet network(context, checkpoint);

  OwnedTensor<float> logits;
  std::vector<double> times;
  while (times.size() < runs) {
    const double start = Seconds();
    logits = network.Forward(image);
    times.push_back(Seconds() - start);
  }
  std::sort(times.begin(), times.end());
  std::fprintf(stderr, "the network took %.2f ms\n", times[runs / 2] * 1e3);

  std::vector<size_t> classes(logits.size(1));
  uint64_t non_finite = 0;
  Check(softhalf::count_non_finite(context, logits.data(), classes.size(), &non_finite));
  Require(non_finite == 0, "the logits are not finite: this model overflows fp16");
  std::iota(classes.begin(), classes.end(), 0);
  std::sort(classes.begin(), classes.end(), [&](size_t a, size_t b) {
    return std::pair(logits(0, a), b) > std::pair(logits(0, b), a);
  });
  classes.resize(std::min<size_t>(classes.size(), 5));
  for (const size_t& each : classes)
    std::printf("%zu%c", each, &each == &classes.back() ? '\n' : ' ');
  Digest digest;
  digest.Add(logits.matrix());
  digest.Print();
}

}  // namespace

int main(int argc, char** argv) try {
  using cxxopts::value;
  cxxopts::Options options(
      "softhalf-classify",
      "Prints the five likeliest classes of a JPEG or PNG, by timm's ResNet-18.");
  auto add = options.add_options();
  add("model", "", value<std::string>());
  add("image", "", value<std::string>());
  add("runs", "print the median time of so many", value<size_t>()->default_value("1"), "N");
  options.positional_help("MODEL_FILE IMAGE").parse_positional({"model", "image"});
  return Main(options, argc, argv, Classify);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "softhalf-classify: %s\n", failure.what());
  return 1;
}
