fn main() -> std::process::ExitCode {
    narthex::main()
}
