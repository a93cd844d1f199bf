// An extension that carries ours and its libduckdb.so inside, since INSTALL copies one file alone. Loading it unpacks
// the two into a private folder, loads them from there, and removes the folder.
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

// The assembler finds the files in its working folder.
asm(R"(
	.section .rodata
extension: .incbin "slatedb.duckdb_extension"
extension_end:
library: .incbin "libduckdb.so"
library_end:
	.previous
)");
extern "C" __attribute__((visibility("hidden"))) const char extension[], extension_end[], library[], library_end[];

namespace {

using Entry = void (*)(void *loader);

[[noreturn]] void Fail(const char *parent, const char *cause) {
	char message[2 * PATH_MAX];
	snprintf(message, sizeof(message), "Cannot run the extension from the temporary folder %s (see TMPDIR): %s", parent,
	         cause);
	throw std::runtime_error(message);
}

bool Write(const char *path, const char *begin, const char *end) {
	FILE *file = fopen(path, "wbe");
	if (!file) {
		return false;
	}
	const bool written = fwrite(begin, end - begin, 1, file) == 1;
	return fclose(file) == 0 && written;
}

Entry Unpack() {
	const char *parent = getenv("TMPDIR");
	parent = parent && *parent ? parent : P_tmpdir;
	char folder[PATH_MAX], extension_path[PATH_MAX + 32], library_path[PATH_MAX + 32];
	snprintf(folder, sizeof(folder), "%s/slatedb-XXXXXX", parent);
	if (!mkdtemp(folder)) {
		Fail(parent, strerror(errno));
	}
	snprintf(extension_path, sizeof(extension_path), "%s/slatedb.duckdb_extension", folder);
	snprintf(library_path, sizeof(library_path), "%s/libduckdb.so", folder);

	const bool written = Write(extension_path, extension, extension_end) && Write(library_path, library, library_end);
	void *loaded = written ? dlopen(extension_path, RTLD_NOW | RTLD_LOCAL) : nullptr;
	void *entry = loaded ? dlsym(loaded, "slatedb_duckdb_cpp_init") : nullptr;
	const char *cause = written ? dlerror() : strerror(errno);
	unlink(extension_path);
	unlink(library_path);
	rmdir(folder);
	if (!entry) {
		Fail(parent, cause);
	}
	return reinterpret_cast<Entry>(entry);
}

} // namespace

extern "C" void slatedb_duckdb_cpp_init(void *loader) {
	static const Entry entry = Unpack();
	entry(loader);
}
