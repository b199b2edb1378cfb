import Enclaves
import Platform

/// A way to put a question to the user.
package protocol Dialog {
    /// Returns only if the answer is yes.
    func confirm(_ question: String, until deadline: Double) throws
    func askForPIN(_ text: String, until deadline: Double) throws -> SecretBytes
    /// Shows a notice, at least until the result is released.
    func show(_ text: String) throws -> Helper?
}

extension Helper {
    func nextLine(until deadline: Double) throws -> String? { try timingOut { try readLine(until: deadline) } }

    func nextSecretLine(until deadline: Double) throws -> SecretBytes? {
        try timingOut { try readSecretLine(until: deadline) }
    }

    private func timingOut<Result>(_ body: () throws -> Result) throws -> Result {
        do {
            return try body()
        } catch  where error.reason == .timedOut {
            throw EnclaveError.timedOut
        }
    }
}

extension Settings {
    #if os(macOS)
    static let unicodeLocale = "en_US.UTF-8"
    #else
    static let unicodeLocale = "C.UTF-8"
    #endif

    /// A service has no locale, and in the C locale a dialog refuses a name that is not ASCII.
    var environmentForDialogs: [String: String] {
        let deciding = ["LC_ALL", "LC_CTYPE", "LANG"].first { self[$0] != nil }
        guard ["C", "POSIX"].contains(deciding.flatMap { self[$0] } ?? "C") else { return environment }
        return environment.merging([deciding == "LC_ALL" ? "LC_ALL" : "LC_CTYPE": Self.unicodeLocale]) { $1 }
    }
}
