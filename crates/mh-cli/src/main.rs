//! The `mh` command.

fn main() -> std::process::ExitCode {
    mh_cli::main()
}
