#include "support/envelope.hpp"

#include <array>
#include <cstdint>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

constexpr std::string_view kSignature = "LSTWISE";
constexpr std::size_t kHeaderBytes = 16;
constexpr std::size_t kChecksumBytes = 4;

// The CRC-32 of zlib and PNG. Table k gives a byte's effect when k more follow it.
std::string checksum(std::string_view bytes) {
  static constexpr auto kTables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t rest = byte;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) rest = rest >> 1U ^ (rest & 1U) * 0xedb88320U;
        table[byte] = rest;
      }
    }
    return tables;
  }();
  std::uint32_t rest = ~0U;
  const auto take = [&](std::size_t count) {
    const std::uint64_t before = rest;
    rest = count < 4 ? rest >> (8 * count) : 0;
    for (std::size_t i = 0; i < count; ++i)
      rest ^= kTables[count - 1 - i]
                     [(before >> (8 * i) ^ static_cast<unsigned char>(bytes[i])) & 0xffU];
    bytes.remove_prefix(count);
  };
  while (bytes.size() >= 8) take(8);
  take(bytes.size());
  std::string sum;
  for (unsigned shift = 0; shift < 32; shift += 8) sum += static_cast<char>(~rest >> shift);
  return sum;
}

}  // namespace

Archive start_saving(Content content, std::string_view notes) {
  Archive archive;
  archive.bytes().append(kSignature).push_back(static_cast<char>(content));
  archive.save(kFormatVersion);
  archive.save(std::string(notes));
  return archive;
}

std::string seal(Archive&& archive) {
  archive.bytes() += checksum(archive.bytes());
  return std::move(archive.bytes());
}

Archive unseal(std::string_view bytes, Content content, std::string* notes) {
  if (!kSignature.starts_with(bytes.substr(0, kSignature.size()))) {
    throw FormatError("these bytes were not saved by leastwise: its signature is missing");
  }
  if (bytes.size() < kHeaderBytes + kChecksumBytes) {
    throw FormatError(text("the saved bytes are truncated: there are only ", bytes.size()));
  }
  std::size_t version = 0;
  Archive(bytes.substr(kSignature.size() + 1))(version);
  if (version > kFormatVersion) {
    throw FormatError(text("the saved bytes have format version ", version,
                           ", which is newer than this release's ", kFormatVersion,
                           "; upgrade leastwise"));
  }
  const std::string_view body = bytes.substr(0, bytes.size() - kChecksumBytes);
  if (version == 0 || !bytes.ends_with(checksum(body))) {
    throw FormatError("the saved bytes are truncated or altered: their checksum does not match");
  }
  if (bytes[kSignature.size()] != static_cast<char>(content)) {
    const auto name = [](char kind) {
      return kind == static_cast<char>(Content::kFit)    ? "a fit"
             : kind == static_cast<char>(Content::kFits) ? "many fits"
                                                         : "an accumulator";
    };
    throw FormatError(text("the saved bytes hold ", name(bytes[kSignature.size()]), ", not ",
                           name(static_cast<char>(content))));
  }
  Archive archive(body.substr(kHeaderBytes), version);
  std::string unwanted;
  if (version >= 2) archive(notes == nullptr ? unwanted : *notes);
  return archive;
}

}  // namespace leastwise::detail
