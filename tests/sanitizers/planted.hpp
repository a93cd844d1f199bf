// Compiled into the sanitized extension alone. When that is loaded, it commits the fault that PLANTED names.
#include <climits>
#include <cstdlib>
#include <string>

#include "slate.h"

__attribute__((constructor)) static void planted() {
	const std::string fault = std::getenv("PLANTED") ? std::getenv("PLANTED") : "";
	volatile int number = INT_MAX;
	if (fault == "overflow") {
		number = number + 1;
	} else if (fault == "in-c++") {
		int *volatile freed = new int();
		delete freed;
		number = *freed;
	} else if (fault == "in-rust") {
		slate_error *error = nullptr;
		slate_schema_create(nullptr, {nullptr, 0}, &error);
		slate_error_free(error);
		slate_error_message(error);
	}
}
