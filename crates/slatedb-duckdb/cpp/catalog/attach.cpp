// ATTACH.
#include "arguments.hpp"
#include "catalog/catalog.hpp"
#include "catalog/credentials.hpp"
#include "catalog/transaction.hpp"
#include "ducklake/connection_state.hpp"
#include "extension.hpp"
#include "request_log.hpp"

#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/parallel/task_scheduler.hpp"
#include "duckdb/parser/parsed_data/attach_info.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/planner_extension.hpp"
#include "duckdb/storage/storage_extension.hpp"

namespace slatedb {
namespace {

//! Takes VERSION or TIMESTAMP out of `given`. Either makes the attach read-only.
std::optional<Moment> TakeMoment(ClientContext &context, AttachedDatabase &db, AttachOptions &options,
                                 NamedTexts &given) {
	std::optional<Moment> moment;
	for (auto &[name, value] : options.options) {
		if (!Moment::IsUnit(name)) {
			continue;
		}
		if (moment) {
			throw InvalidInputException("ATTACH takes VERSION or TIMESTAMP, not both");
		}
		if (options.access_mode == AccessMode::READ_WRITE &&
		    DBConfig::GetConfig(context).options.access_mode != AccessMode::READ_WRITE) {
			throw InvalidInputException("An attach at a VERSION or TIMESTAMP is read-only: leave out READ_WRITE");
		}
		// A time without a zone is in that of the user's session, which DuckLake's connection lacks.
		moment = Moment::Of(*ConnectionState::Get(context).User(), name, value);
		given.erase(StringUtil::Lower(name));
		options.access_mode = AccessMode::READ_ONLY;
		db.SetReadOnlyDatabase();
	}
	return moment;
}

//! DuckLake attaches its catalog before it acts on CREATE_IF_NOT_EXISTS, and does not pass that option on.
void NoteCreateOption(PlannerExtensionInput &input, BoundStatement &statement) {
	if (!statement.plan || statement.plan->type != LogicalOperatorType::LOGICAL_ATTACH) {
		return;
	}
	for (auto &[name, value] : AttachOf(*statement.plan).options) {
		if (StringUtil::CIEquals(name, "create_if_not_exists") &&
		    !BooleanValue::Get(value.DefaultCastAs(LogicalType::BOOLEAN))) {
			input.binder.SetAlwaysRequireRebind();
			ConnectionState::Get(input.context).ForbidCreation();
		}
	}
}

unique_ptr<Catalog> Attach(optional_ptr<StorageExtensionInfo>, ClientContext &context, AttachedDatabase &db,
                           const string &name, AttachInfo &info, AttachOptions &options) {
	const auto url = Locate(context, info.path, "attach this SlateDB database");

	NamedTexts given;
	for (auto &[name, value] : options.options) {
		given[StringUtil::Lower(name)] = ArgumentText(value);
	}
	const auto moment = TakeMoment(context, db, options, given);
	auto credentials = make_shared_ptr<Credentials>(context, name, info.path, url, given["secret"]);
	const auto found = credentials->LookUp(context);
	given.erase("secret");

	const auto option_list = AsSettings(given);
	const auto found_list = AsSettings(found);
	const auto threads = size_t(TaskScheduler::GetScheduler(context).NumberOfThreads());
	auto &connection = ConnectionState::Get(context);
	const auto at = moment ? moment->View() : slate_moment {};
	const slate_attach attach {Text(url), options.access_mode == AccessMode::READ_ONLY, threads, Slice(option_list),
	                           Slice(found_list), Credentials::Lend(credentials), connection.IsDuckLakes(),
	                           connection.MayCreate(), RequestLogging::IsOn(*context.db), moment ? &at : nullptr};
	return make_uniq<SlateCatalog>(db, context, info.path, attach, given.count("cache_size") != 0);
}

} // namespace

void RegisterStorage(DatabaseInstance &db) {
	SessionSettings::Register(db);
	PlannerExtension note;
	note.post_bind_function = NoteCreateOption;
	PlannerExtension::Register(db.config, std::move(note));
	auto storage = make_shared_ptr<StorageExtension>();
	storage->attach = Attach;
	storage->create_transaction_manager = [](optional_ptr<StorageExtensionInfo>, AttachedDatabase &attached,
	                                         Catalog &catalog) -> unique_ptr<TransactionManager> {
		return make_uniq<SlateTransactionManager>(attached, catalog.Cast<SlateCatalog>());
	};
	StorageExtension::Register(db.config, SlateCatalog::TYPE, std::move(storage));
}

} // namespace slatedb
