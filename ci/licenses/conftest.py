import pytest


@pytest.fixture
def crate():
    def write(folder, name, license, rest=""):
        (folder / "src").mkdir(parents=True)
        (folder / "src/lib.rs").touch()
        package = f'name = "{name}"\nversion = "1.0.0"\nedition = "2024"\nlicense = "{license}"'
        (folder / "Cargo.toml").write_text(f"[package]\n{package}\n{rest}\n")

    return write
