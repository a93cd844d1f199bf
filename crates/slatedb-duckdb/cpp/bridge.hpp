// Calling the Rust half: statuses become exceptions, lambdas become visitors.
#pragma once

#include "compat/compat.hpp"
#include "slate.h"

#include "duckdb/common/common.hpp"
#include "duckdb/common/exception.hpp"
#include "duckdb/common/error_data.hpp"

#include <exception>
#include <memory>

namespace slatedb {

template <class T, void (*FREE)(T *)>
struct Freer {
	void operator()(T *handle) const {
		FREE(handle);
	}
};
template <class T, void (*FREE)(T *)>
using Handle = std::unique_ptr<T, Freer<T, FREE>>;

//! Converts to whichever slice the call takes.
template <class ITEMS>
struct Slice {
	explicit Slice(const ITEMS &items) : items(items) {
	}
	template <class SLICE>
	operator SLICE() const { // NOLINT
		return {items.data(), items.size()};
	}

	const ITEMS &items;
};

inline slate_text Text(const string &text) {
	return {reinterpret_cast<const uint8_t *>(text.data()), text.size()};
}

inline string ToString(slate_text text) {
	return {reinterpret_cast<const char *>(text.data), text.len};
}

//! Lends a lambda to one call. An exception cannot unwind through Rust, so it waits here until the call is over.
template <class ITEM, class BODY>
struct Visitor {
	BODY body;
	std::exception_ptr thrown;

	operator slate_visitor<ITEM>() { // NOLINT: converts where it is passed
		return {Run, this};
	}

	static void Run(void *context, const void *item) noexcept {
		auto &self = *static_cast<Visitor *>(context);
		try {
			if (!self.thrown) {
				self.body(*static_cast<const ITEM *>(item));
			}
		} catch (...) {
			self.thrown = std::current_exception();
		}
	}
};

template <class ITEM, class BODY>
Visitor<ITEM, BODY> Visit(BODY body) {
	return {std::move(body), nullptr};
}

template <class T>
void RethrowFrom(const T &) {
}

template <class ITEM, class BODY>
void RethrowFrom(const Visitor<ITEM, BODY> &visitor) {
	if (visitor.thrown) {
		std::rethrow_exception(visitor.thrown);
	}
}

struct Result {
	slate_status status;
	string message;

	bool Failed() const {
		return status != SLATE_OK;
	}

	//! Never INTERNAL or FATAL, not even for a panic: those would invalidate the whole database.
	ExceptionType Type() const {
		switch (status) {
		case SLATE_CATALOG:
			return ExceptionType::CATALOG;
		case SLATE_CONSTRAINT:
			return ExceptionType::CONSTRAINT;
		case SLATE_CONFLICT:
		case SLATE_OUTCOME_UNKNOWN:
			return ExceptionType::TRANSACTION;
		case SLATE_INVALID:
			return ExceptionType::INVALID_INPUT;
		case SLATE_OUT_OF_MEMORY:
			return ExceptionType::OUT_OF_MEMORY;
		case SLATE_INTERRUPTED:
			return ExceptionType::INTERRUPT;
		default:
			return ExceptionType::IO;
		}
	}

	void Check() const {
		if (Failed()) {
			throw Exception(Type(), message);
		}
	}
};

template <class FUNCTION, class... ARGS>
Result Try(FUNCTION function, ARGS &&...args) {
	slate_error *raw = nullptr;
	const auto status = function(args..., &raw);
	const Handle<slate_error, slate_error_free> error(raw);
	(RethrowFrom(args), ...);
	return {status, error ? ToString(slate_error_message(raw)) : string()};
}

template <class FUNCTION, class... ARGS>
void Call(FUNCTION function, ARGS &&...args) {
	Try(function, std::forward<ARGS>(args)...).Check();
}

} // namespace slatedb
