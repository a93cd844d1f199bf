#include "catalog/credentials.hpp"

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/connection.hpp"
#include "duckdb/main/connection_manager.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/main/secret/secret_manager.hpp"
#include "duckdb/parser/parsed_data/attach_info.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/planner_extension.hpp"

namespace slatedb {
namespace {

constexpr const char *SESSION_KEY = "slatedb_session_settings";
constexpr const char *SECRET_TYPES[] = {"s3", "r2", "gcs", "aws", "http", "azure"};
// clang-format off
constexpr const char *STORE_SETTINGS[] = {
    "s3_access_key_id", "s3_secret_access_key", "s3_session_token", "s3_region", "s3_endpoint", "s3_url_style",
    "s3_use_ssl", "s3_kms_key_id", "s3_requester_pays", "enable_global_s3_configuration",
    "http_proxy", "http_proxy_username", "http_proxy_password", "ca_cert_file", "enable_curl_server_cert_verification",
    "merge_http_secret_into_s3_request", "httpfs_enable_credential_refresh",
    "azure_storage_connection_string", "azure_account_name", "azure_credential_chain", "azure_endpoint",
    "azure_http_proxy", "azure_proxy_user_name", "azure_proxy_password"};
// clang-format on

void AddSettings(ClientContext &context, bool of_session, NamedTexts &texts) {
	for (const string name : STORE_SETTINGS) {
		Value value;
		auto found = context.TryGetCurrentSetting(Identifier(name), value);
		if (found && !value.IsNull() && (found.GetScope() == SettingScope::LOCAL) == of_session) {
			texts[(of_session ? "session." : "global.") + name] = value.ToString();
		}
	}
}

//! A map, which holds HTTP headers, becomes their lines.
string FieldText(const Value &value) {
	if (value.type().id() != LogicalTypeId::MAP) {
		return value.ToString();
	}
	string lines;
	for (auto &entry : MapValue::GetChildren(value)) {
		auto &pair = StructValue::GetChildren(entry);
		lines += pair[0].ToString() + ": " + pair[1].ToString() + "\n";
	}
	return lines;
}

void AddSecret(const string &group, const SecretEntry &entry, NamedTexts &texts) {
	auto &secret = dynamic_cast<const KeyValueSecret &>(*entry.secret);
	for (auto &[field, value] : secret.secret_map) {
		if (!value.IsNull()) {
			texts[group + "." + StringUtil::Lower(Spelling(field))] = FieldText(value);
		}
	}
	texts[group + ".name"] = Spelling(secret.GetName());
	texts[group + ".type"] = StringUtil::Lower(Spelling(secret.GetType()));
	texts[group + ".provider"] = StringUtil::Lower(Spelling(secret.GetProvider()));
}

unique_ptr<SecretEntry> NamedSecret(ClientContext &context, const string &name) {
	const auto transaction = CatalogTransaction::GetSystemCatalogTransaction(context);
	auto entry = SecretManager::Get(context).GetSecretByName(transaction, name);
	if (!entry) {
		throw InvalidInputException("There is no S3 secret called \"%s\", and none of another type", name);
	}
	return entry;
}

//! A secret with REFRESH keeps the options that it was made with, and is refreshed by making it again.
void RefreshSecret(ClientContext &context, const SecretEntry &entry) {
	auto &secret = dynamic_cast<const KeyValueSecret &>(*entry.secret);
	CreateSecretInput again {secret.GetType(), secret.GetProvider(), Identifier(entry.storage_mode), secret.GetName(),
	                         secret.GetScope(), {}, OnCreateConflict::REPLACE_ON_CONFLICT, entry.persist_type};
	const auto options = secret.TryGetValue("refresh_info", true);
	idx_t position = 0;
	for (auto &value : StructValue::GetChildren(options)) {
		again.options[Spelling(StructType::GetChildName(options.type(), position++))] = value;
	}
	SecretManager::Get(context).CreateSecret(context, again);
}

void NoteLakeAttach(PlannerExtensionInput &input, BoundStatement &statement) {
	if (!statement.plan || statement.plan->type != LogicalOperatorType::LOGICAL_ATTACH) {
		return;
	}
	auto &info = AttachOf(*statement.plan);
	const auto type = info.options.find("type");
	if (StringUtil::StartsWith(StringUtil::Lower(info.path), "ducklake:") ||
	    (type != info.options.end() && StringUtil::CIEquals(type->second.ToString(), "ducklake"))) {
		input.binder.SetAlwaysRequireRebind();
		SessionSettings::Of(input.context)->NoteLake(Spelling(info.name), info.path);
	}
}

} // namespace

std::vector<slate_setting> AsSettings(const NamedTexts &texts) {
	std::vector<slate_setting> settings;
	for (auto &[name, value] : texts) {
		settings.push_back({Text(name), Text(value)});
	}
	return settings;
}

void SessionSettings::Register(DatabaseInstance &db) {
	PlannerExtension note;
	note.post_bind_function = NoteLakeAttach;
	PlannerExtension::Register(db.config, std::move(note));
}

shared_ptr<SessionSettings> SessionSettings::Of(ClientContext &context) {
	auto settings = context.registered_state->GetOrCreate<SessionSettings>(SESSION_KEY);
	settings->Read(context);
	return settings;
}

shared_ptr<SessionSettings> SessionSettings::For(ClientContext &context, const string &name, const string &path) {
	for (auto &connection : ConnectionManager::Get(context).GetConnectionList()) {
		if (auto other = connection->registered_state->Get<SessionSettings>(SESSION_KEY)) {
			const lock_guard<mutex> guard(other->lock);
			if (!other->lake_path.empty() &&
			    (name == "__ducklake_metadata_" + other->lake_name || StringUtil::EndsWith(other->lake_path, path))) {
				return other;
			}
		}
	}
	return Of(context);
}

void SessionSettings::NoteLake(const string &name, const string &path) {
	const lock_guard<mutex> guard(lock);
	lake_name = name;
	lake_path = path;
}

NamedTexts SessionSettings::Texts() {
	const lock_guard<mutex> guard(lock);
	return texts;
}

void SessionSettings::QueryEnd(ClientContext &context) {
	NoteLake("", "");
	Read(context);
}

void SessionSettings::Read(ClientContext &context) {
	NamedTexts read;
	AddSettings(context, true, read);
	const lock_guard<mutex> guard(lock);
	texts = std::move(read);
}

Credentials::Credentials(ClientContext &context, const string &name, const string &path, string url_p, string secret)
    : db(context.db),
      session(StringUtil::Contains(url_p, "://") ? SessionSettings::For(context, name, path) : nullptr),
      url(std::move(url_p)), secret(std::move(secret)) {
}

NamedTexts Credentials::LookUp(ClientContext &context) const {
	auto texts = session ? session->Texts() : NamedTexts();
	if (!secret.empty()) {
		AddSecret("named", *NamedSecret(context, secret), texts);
	}
	if (!session) {
		return texts;
	}
	AddSettings(context, false, texts);
	const auto transaction = CatalogTransaction::GetSystemCatalogTransaction(context);
	for (auto type : SECRET_TYPES) {
		// With the slash, the scope 's3://bucket/lake/' covers the database 's3://bucket/lake', as it does its files.
		if (auto entry = SecretManager::Get(context).LookupSecret(transaction, url + "/", type).secret_entry) {
			AddSecret(type, *entry, texts);
		}
	}
	return texts;
}

NamedTexts Credentials::Renew(const string &refresh) const {
	const auto database = db.lock();
	if (!database) {
		throw IOException("The database is closing");
	}
	Connection connection(*database);
	auto &context = *connection.context;
	NamedTexts texts;
	context.RunFunctionInTransaction([&] {
		if (!refresh.empty()) {
			RefreshSecret(context, *NamedSecret(context, refresh));
		}
		texts = LookUp(context);
	});
	return texts;
}

slate_source Credentials::Lend(shared_ptr<Credentials> &credentials) {
	using Held = shared_ptr<Credentials>;
	return {&credentials, [](void *held) noexcept -> void * { return new Held(*static_cast<Held *>(held)); },
	        [](void *held) noexcept { delete static_cast<Held *>(held); },
	        [](void *held, slate_text refresh, slate_take take, slate_taken *out) noexcept {
		        try {
			        const auto texts = (*static_cast<Held *>(held))->Renew(ToString(refresh));
			        const auto settings = AsSettings(texts);
			        take(out, Slice(settings));
		        } catch (...) { // NOLINT: the store's refusal is what the user is told
		        }
	        }};
}

} // namespace slatedb
