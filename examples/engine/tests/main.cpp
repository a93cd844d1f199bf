#include <iostream>

#include "tests.hpp"

int main(int argc, char **argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1) {
    run_checks(arguments[0]);
  } else if (arguments.size() == 3 && arguments[1] == "write") {
    write_until_killed(arguments[0], std::stoull(arguments[2]));
  } else if (arguments.size() == 2 && arguments[1] == "contents") {
    print_contents(arguments[0]);
  } else {
    std::cerr << "usage: table-engine URL [write FIRST-ID | contents]\n";
    return 2;
  }
  return 0;
} catch (const std::exception &failure) {
  std::cerr << "FAILED: " << failure.what() << "\n";
  return 1;
}
