fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Relocating a position-independent program at each start costs as much as a small render does.
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|actual| actual == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
