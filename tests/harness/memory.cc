#include "harness/memory.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "support/sparse.h"

namespace calls {
namespace {

constexpr size_t kMostHeapBytes = size_t{1} << 26;
// Around the elements in sparse memory, this much is watched too.
constexpr size_t kMargin = 128;

size_t Saturated(size_t a, size_t b, size_t c) {
  size_t result = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? SIZE_MAX : result;
}

// Calls visit(offset, bytes) for each run of elements that lie side by side.
template <class Visit>
void ForEachRun(const Elements& elements, const Visit& visit) {
  if (elements.Bytes() == 0) return;
  Elements::Axis axes[SOFTHALF_MAX_RANK];
  Elements::Axis* const end = std::copy_if(elements.axes, std::end(elements.axes), axes,
                                           [](auto axis) { return axis.size > 1; });
  Elements::Axis* const dense = std::find_if(axes, end, [](auto axis) { return axis.stride == 1; });
  const size_t size = elements.ElementBytes(),
               run = dense == end ? 1 : std::exchange(dense->size, 1);
  size_t indices[SOFTHALF_MAX_RANK] = {}, start = 0;
  for (size_t left = elements.Count() / run; left > 0; --left) {
    visit(start * size, run * size);
    for (size_t i = end - axes; i-- > 0; indices[i] = 0) {
      start += axes[i].stride;
      if (++indices[i] < axes[i].size) break;
      start -= axes[i].size * axes[i].stride;
    }
  }
}

// Calls body(zero), with a zero as wide as an element.
template <class Body>
void WithWord(const Elements& elements, const Body& body) {
  const size_t size = elements.ElementBytes();
  if (size <= 2) return size == 2 ? body(uint16_t{}) : body(uint8_t{});
  return size == 4 ? body(uint32_t{}) : body(uint64_t{});
}

uint64_t Read(const Elements& elements, const char* at) {
  uint64_t bits = 0;
  WithWord(elements, [&](auto word) {
    std::memcpy(&word, at, sizeof word);
    bits = word;
  });
  return bits;
}

bool HasMemory(const Operand& operand) {
  return operand.actual.bytes != nullptr && operand.IsAffordable();
}

}  // namespace

size_t Elements::Count() const {
  size_t count = 1;
  for (const Axis& axis : axes) count = Saturated(count, axis.size, 0);
  return count;
}

size_t Elements::Bytes() const {
  if (Count() == 0) return 0;
  size_t span = 1;
  for (const Axis& axis : axes) span = Saturated(axis.size - 1, axis.stride, span);
  return Saturated(span, ElementBytes(), 0);
}

bool Elements::Coincide(const Elements& other) const {
  for (size_t i = 0; i < SOFTHALF_MAX_RANK; ++i) {
    if (axes[i].size != other.axes[i].size) return false;
    if (axes[i].size != 1 && axes[i].stride != other.axes[i].stride) return false;
  }
  return ElementBytes() == other.ElementBytes();
}

bool Operand::IsAffordable() const {
  const uint64_t most = test::kHasSparseMemory ? test::kSparseBytes - 4 * kMargin : kMostHeapBytes;
  return elements.Bytes() == 0 || (elements.Count() <= kMostElements && elements.Bytes() <= most);
}

Memory::Memory(Operand* operands, size_t count, Style style, bool whole_range, Choices& choices)
    : begin_(operands), end_(operands + count) {
  // Operands share it, so that the values, or their products, crowd at an end of the range.
  const int end_of_range =
      whole_range && choices.OneIn(2)
          ? choices.Pick({-127, -124, -120, -112, -100, -72, -68, -64, -60, -40, 61, 63, 120, 125})
          : 0;
  for (Operand* operand = begin_; operand != end_; ++operand) {
    if (operand->host == nullptr && !operand->is_null) Place(*operand, choices);
    if (!HasMemory(*operand)) continue;
    const Style own = choices.OneIn(3) ? Style::kPlain : style;
    int shift = choices.OneIn(4) ? choices.Pick({5, 5, whole_range ? -28 : 0}) : 0;
    if (end_of_range != 0 && !choices.OneIn(3)) shift = end_of_range;
    // Often just a few values go there, so that the slow path must find its pieces.
    const uint64_t odds =
        shift == end_of_range ? choices.Pick<uint64_t>({1, 1, 1, 2, 50, 2000}) : 1;
    Choices random(choices.Bits());
    const uint64_t constant = choices.OneIn(32) ? random.Bits() : 0;
    WithWord(operand->elements, [&](auto word) {
      ForEachRun(operand->elements, [&](size_t start, size_t bytes) {
        for (size_t at = start; at < start + bytes; at += sizeof word) {
          const uint64_t bits = constant != 0 ? constant : random.Bits();
          word = static_cast<decltype(word)>(
              AnyElement(operand->elements.dtype, operand->content, own,
                         (bits >> 24 & 0xFFFF) % odds == 0 ? shift : 0, bits));
          std::memcpy(operand->actual.bytes + at, &word, sizeof word);
        }
      });
    });
  }
}

Memory::~Memory() {
  for (const Watched& range : watched_) {
    if (sparse_ == nullptr) break;
    const uintptr_t at = reinterpret_cast<uintptr_t>(range.start) -
                         reinterpret_cast<uintptr_t>(test::SparseMemory<0>());
    if (at >= test::kSparseBytes) continue;
    test::Release(range.start, range.bytes);
    test::Release(test::SparseMemory<1>() + at, range.bytes);
  }
  for (char* allocation : allocations_) std::free(allocation);
  for (const Fence& fence : fences_) fence.GiveBack();
}

char* Memory::Allocate(size_t bytes) {
  allocations_.push_back(static_cast<char*>(std::malloc(bytes == 0 ? 1 : bytes)));
  std::memset(allocations_.back(), 0xFF, bytes);
  return allocations_.back() + (bytes == 0 ? 1 : 0);
}

char* Memory::Guarded(size_t bytes, size_t alignment, Choices& choices) {
  if (SOFTHALF_ADDRESS_SANITIZER) return Allocate(bytes);  // which guards both ends
  const Fence& fence = fences_.emplace_back(Fence::Take(bytes));
  char* const start =
      fence.start + (choices.OneIn(4) ? 0 : (fence.bytes - bytes) / alignment * alignment);
  return static_cast<char*>(std::memset(start, 0xFF, bytes));
}

void Memory::Place(Operand& owner, Choices& choices) {
  if (!owner.IsAffordable()) {
    if (owner.IsTooLarge()) owner.actual = {Allocate(8)};
    return;
  }
  if (owner.elements.Bytes() > kMostHeapBytes) {
    if (sparse_ == nullptr) PlaceSparse(owner);
    return;
  }
  size_t bytes = owner.elements.Bytes(),
         alignment = std::max<size_t>(owner.elements.ElementBytes(), 1);
  for (const Operand* guest = begin_; guest != end_; ++guest) {
    if (guest->host != &owner || guest->elements.Bytes() > kMostHeapBytes) continue;
    alignment = 8;
    if (guest->offset + guest->elements.Bytes() > bytes)
      bytes = guest->offset + guest->elements.Bytes();
  }
  const size_t lead = owner.offset + choices.Pick<size_t>({0, 0, 1, 2, 3}) * alignment;
  char* start = Guarded(lead + bytes, alignment, choices);
  watched_.push_back({start, lead + bytes, nullptr});
  owner.actual = {start + lead};
  for (Operand* guest = begin_; guest != end_; ++guest) {
    if (guest->host == &owner && guest->elements.Bytes() <= kMostHeapBytes) {
      guest->actual = {owner.actual.bytes + guest->offset};
    }
  }
}

// Watches a slice for each index of the axis with the longest stride. With two long strides that is
// too much, and the operand stays null.
void Memory::PlaceSparse(Operand& operand) {
  Elements slice = operand.elements;
  Elements::Axis* longest = nullptr;
  for (Elements::Axis& axis : slice.axes) {
    if (axis.size > 1 && (longest == nullptr || axis.stride > longest->stride)) longest = &axis;
  }
  if (longest == nullptr) return;
  const Elements::Axis far = *longest;
  longest->size = 1;
  if (Saturated(slice.Bytes(), far.size, 0) > 4 * kMostHeapBytes) return;
  sparse_ = &operand;
  operand.actual = {test::SparseMemory<0>() + kMargin + operand.offset};
  for (size_t i = 0; i < far.size; ++i) {
    char* first = operand.actual.bytes + i * far.stride * slice.ElementBytes();
    watched_.push_back({first - kMargin, slice.Bytes() + 2 * kMargin, nullptr});
  }
}

void Memory::Remember() {
  for (Watched& range : watched_) {
    range.before = Allocate(range.bytes);
    std::memcpy(range.before, range.start, range.bytes);
  }
  for (Operand* operand = begin_; operand != end_; ++operand) {
    originals_.push_back(nullptr);
    if (!HasMemory(*operand)) continue;
    const Elements& elements = operand->elements;
    operand->expected = {operand == sparse_ ? test::SparseMemory<1>() + kMargin
                                            : Allocate(elements.Bytes())};
    char* next = nullptr;
    if (operand->is_output) next = Allocate(elements.Count() * elements.ElementBytes());
    originals_.back() = next;
    ForEachRun(elements, [&](size_t at, size_t bytes) {
      std::memcpy(operand->expected.bytes + at, operand->actual.bytes + at, bytes);
      if (next != nullptr) next = std::copy_n(operand->actual.bytes + at, bytes, next);
    });
  }
}

bool Memory::OutputsAreAsExpected() const {
  bool same = true;
  for (const Operand* operand = begin_; operand != end_; ++operand) {
    if (!operand->is_output || !HasMemory(*operand)) continue;
    const Elements& elements = operand->elements;
    ForEachRun(elements, [&](size_t start, size_t bytes) {
      if (std::memcmp(operand->actual.bytes + start, operand->expected.bytes + start, bytes) == 0)
        return;
      for (size_t at = start; same && at < start + bytes; at += elements.ElementBytes()) {
        const uint64_t actual = Read(elements, operand->actual.bytes + at);
        const uint64_t expected = Read(elements, operand->expected.bytes + at);
        same = actual == expected ||
               (IsNaN(elements.dtype, actual) && IsNaN(elements.dtype, expected));
        if (same) continue;
        std::fprintf(stderr, "%s has %" PRIx64 " at byte %zu, not %" PRIx64 "\n", operand->name,
                     actual, at, expected);
      }
    });
  }
  return same;
}

void Memory::UndoOutputs() {
  for (size_t i = 0; i < originals_.size(); ++i) {
    const Operand& operand = begin_[i];
    if (originals_[i] == nullptr) continue;
    const char* next = originals_[i];
    ForEachRun(operand.elements, [&](size_t at, size_t bytes) {
      std::memcpy(operand.actual.bytes + at, next, bytes);
      next += bytes;
    });
  }
}

bool Memory::IsUntouched() const {
  bool same = true;
  for (const Watched& range : watched_)
    same &= std::memcmp(range.start, range.before, range.bytes) == 0;
  return same;
}

}  // namespace calls
