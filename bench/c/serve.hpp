// The protocol of bench/worker.py, for the workers in C++.
#pragma once

#include <iostream>
#include <map>
#include <string>
#include <vector>

using Samples = std::map<std::string, std::vector<double>>;

template <class Round>
void serve(Round round) {
  std::string line;
  for (int number = 0; std::getline(std::cin, line); ++number) {
    std::string members;
    for (const auto &[name, values] : round(number)) {
      members += (members.empty() ? "\"" : ",\"") + name + "\":[";
      for (const double value : values) members += std::to_string(value) + ",";
      members.back() = ']';
    }
    std::cout << "{" << members << "}" << std::endl;
  }
}
