import Enclaves

/// GnuPG's pinentry, spoken to in the Assuan protocol.
struct Pinentry: Dialog {
    /// From gpg-error.h.
    private static let refusals: [Int: EnclaveError] = [114: .refused, 99: .cancelled, 62: .timedOut]

    private let path: String
    private let terminal: String?
    private let settings: Settings

    init(settings: Settings) throws {
        guard let path = Paths.findProgram("pinentry", searchPath: settings["PATH"]) else {
            throw Self.unusable("there is no pinentry")
        }
        terminal = settings["GPG_TTY"] ?? (try? File("/dev/tty", O_RDWR))?.path
        guard
            terminal ?? settings["DISPLAY"] ?? settings["WAYLAND_DISPLAY"] ?? settings["DBUS_SESSION_BUS_ADDRESS"]
                != nil
        else {
            throw Self.unusable("pinentry has neither a terminal nor a display")
        }
        self.path = path
        self.settings = settings
    }

    func confirm(_ question: String, until deadline: Double) throws {
        let helper = try Helper(path: path, arguments: [], environment: settings.environment)
        // pinentry's own timer should end the dialog, since it then restores the terminal.
        let seconds = Int(max(deadline - Host.uptime, 1).rounded())
        let patience = deadline + 2
        try reply(from: helper, until: patience)
        let options = [
            terminal.map { "OPTION ttyname=\($0)" }, settings["TERM"].map { "OPTION ttytype=\($0)" },
            "SETTITLE \(Product.name)", "SETOK Allow", "SETNOTOK Refuse", "SETCANCEL Cancel", "SETTIMEOUT \(seconds)",
        ]
        // Flavours differ in the options that they know, but the question must be shown.
        for option in options.compactMap({ $0 }) { try? ask(helper, option, until: patience) }
        try ask(helper, "SETDESC \(question)", until: patience)
        do {
            try ask(helper, "CONFIRM", until: patience)
        } catch  where Host.uptime >= deadline - 0.5 {
            // Some flavours report their timer as a cancellation.
            throw EnclaveError.timedOut
        }
    }

    private func ask(_ helper: Helper, _ command: String, until deadline: Double) throws {
        let line = String(percentEncoding: command.utf8) { $0 >= 0x20 && $0 != UInt8(ascii: "%") }
        guard (try? helper.send(line: line)) != nil else { throw Self.unusable("pinentry ended early") }
        try reply(from: helper, until: deadline)
    }

    private func reply(from helper: Helper, until deadline: Double) throws {
        while let line = try helper.nextLine(until: deadline) {
            let words = line.split(separator: " ")
            if words.first == "OK" { return }
            guard words.first == "ERR" else { continue }
            let code = words.dropFirst().first.flatMap { Int($0) } ?? 0
            throw Self.refusals[code & 0xFFFF] ?? Self.unusable("pinentry said \(line.quoted)")
        }
        throw Self.unusable("pinentry ended early")
    }

    private static func unusable(_ cause: String) -> EnclaveError {
        EnclaveError(
            .noPrompt,
            "Nothing to prompt with: \(cause). Set SSH_ASKPASS, or install pinentry and give it a display or a "
                + "terminal (GPG_TTY).")
    }
}
