//! Some dependencies look `getrandom` up at run time, and must find ours.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=getrandom");
}
