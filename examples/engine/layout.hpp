// How tables lie in keys. Numbers are 8 bytes and big-endian, so that keys sort as they do.
//
//   n                       the last table number that was given out
//   c NAME                  a table: its number, and the name of its parent table
//   t TABLE n               a counter of its rows
//   t TABLE r ID            a row: its parent's id, and its name
//   t TABLE u NAME          the unique index: a row's id
//   t TABLE f PARENT ID     the foreign key's index: nothing
//
// All of a table is under one prefix, so that one range drop removes it.
#pragma once

#include <cstdint>
#include <string>

namespace layout {

constexpr size_t kNumberBytes = 8;

inline std::string bytes(uint64_t number) {
  std::string text(kNumberBytes, '\0');
  for (size_t i = kNumberBytes; i-- > 0; number >>= 8) text[i] = static_cast<char>(number);
  return text;
}

inline uint64_t number_at(const std::string &text, size_t at) {
  uint64_t number = 0;
  for (size_t i = 0; i < kNumberBytes; ++i) number = number << 8 | static_cast<uint8_t>(text.at(at + i));
  return number;
}

inline const std::string kLastTable = "n", kCatalog = "c", kTables = "t";

inline std::string table(uint64_t number) { return kTables + bytes(number); }
inline std::string count(uint64_t number) { return table(number) + "n"; }
inline std::string rows(uint64_t number) { return table(number) + "r"; }
inline std::string row(uint64_t number, uint64_t id) { return rows(number) + bytes(id); }
inline std::string unique(uint64_t number, const std::string &name) { return table(number) + "u" + name; }
inline std::string children(uint64_t number, uint64_t parent) { return table(number) + "f" + bytes(parent); }

}  // namespace layout
