// Keeps DuckLake from deleting the files of a commit that landed, or may have.
#pragma once

#include "bridge.hpp"

#include "duckdb/common/file_system.hpp"
#include "duckdb/main/database.hpp"

namespace slatedb {

//! While raised, this file system claims every path, ahead of all others, and removes nothing.
//!
//! It is raised on one thread only, from the moment that DuckLake is handed the error until the user's transaction is
//! rolled back. All that DuckLake does in between is to remove the transaction's files.
class FileGuard : public FileSystem {
public:
	static void Register(DatabaseInstance &db) {
		db.GetFileSystem().RegisterSubSystem(make_uniq<FileGuard>());
	}
	static void Raise() {
		raised = true;
	}
	static void Lower() {
		raised = false;
	}

	string GetName() const override {
		return "SlateDBFileGuard";
	}
	bool CanHandleFile(const string &) override {
		return raised;
	}
	bool IsManuallySet() override {
		return true;
	}
	bool TryRemoveFile(const string &, optional_ptr<FileOpener>) override {
		return false;
	}
	void RemoveFile(const string &, optional_ptr<FileOpener>) override {
	}
	void RemoveFiles(const vector<string> &, optional_ptr<FileOpener>) override {
	}

private:
	static inline thread_local bool raised = false;
};

} // namespace slatedb
