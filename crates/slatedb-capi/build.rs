//! Linker options of the shared library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Some dependencies export C functions of their own, which must not clash
    // with a host's.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");
    // The number is SLATEDB_CAPI_VERSION, which changes only if the ABI breaks.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libslatedb_capi.so.1");
    // Threads that waited in the library keep destructors that point into it, so
    // a host that unloads its plugin must not unmap it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
