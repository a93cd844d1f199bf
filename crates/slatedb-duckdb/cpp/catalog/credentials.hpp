// What DuckDB's secrets and settings say about a URL. The Rust half decides which of it applies.
#pragma once

#include "bridge.hpp"

#include "duckdb/main/client_context_state.hpp"

namespace slatedb {

using NamedTexts = map<string, string>;
std::vector<slate_setting> AsSettings(const NamedTexts &texts);

//! One connection's own settings, for other threads and connections to read. DuckLake writes data files on the user's
//! connection, but attaches its catalog on another.
class SessionSettings : public ClientContextState {
public:
	static void Register(DatabaseInstance &db);
	static shared_ptr<SessionSettings> Of(ClientContext &context);
	//! Those of the connection on whose behalf `context` attaches `path` as `name`.
	static shared_ptr<SessionSettings> For(ClientContext &context, const string &name, const string &path);

	void NoteLake(const string &name, const string &path);
	NamedTexts Texts();
	using ClientContextState::QueryEnd;
	void QueryEnd(ClientContext &context) override;

private:
	void Read(ClientContext &context);

	mutex lock;
	NamedTexts texts;
	//! Of the lake that the connection is attaching now.
	string lake_name, lake_path;
};

class Credentials {
public:
	//! `secret` is the name that the SECRET option gives, if any.
	Credentials(ClientContext &context, const string &name, const string &path, string url, string secret);
	NamedTexts LookUp(ClientContext &context) const;
	static slate_source Lend(shared_ptr<Credentials> &credentials);

private:
	//! On a connection of its own, since the store may refuse a request at any time.
	NamedTexts Renew(const string &refresh) const;

	const weak_ptr<DatabaseInstance> db;
	const shared_ptr<SessionSettings> session;
	const string url, secret;
};

} // namespace slatedb
