fn main() -> std::process::ExitCode {
    termkeep::main()
}
