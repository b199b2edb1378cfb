import Primitives

/// Gets a person's approval for the policies that need it.
package protocol Gatekeeper: Sendable {
    /// Whether the device itself prompts, during the operation, and refuses a key whose set of fingers has changed.
    var isEnforcedByDevice: Bool { get }

    /// Identifies the enrolled fingers or faces. Throws if there are none.
    func enrolment() throws -> Bytes
    /// Throws if asking could not succeed now. Asks nobody.
    func check(_ access: Access) throws
    /// May wait for a person.
    func approve(_ access: Access, prompt: Prompt) throws -> any Approval
}

/// A yes, or on a Mac the means to get one during the operation.
package protocol Approval: AnyObject, Sendable {}

/// The question put to a person. No name can add a line to it or close its quotes.
package struct Prompt: Sendable {
    package let text: String

    /// `action` completes "… with the key".
    package init(action: String, keyName: String) {
        let program = Paths.lastComponent(of: Host.executablePath ?? "a program")
        text = "Allow \(Self.shown(program)) (process \(getpid())) to \(action) with the key \(Self.shown(keyName))?"
    }

    /// Short enough that the question fits a dialog, and one line of pinentry's protocol.
    private static func shown(_ name: String) -> String {
        let start = String(String.UnicodeScalarView(name.unicodeScalars.prefix(48)))
        return (start.utf8.count < name.utf8.count ? start + "..." : start).quoted
    }
}

extension EnclaveError {
    static let refused = EnclaveError(.refused, "The use of the key was refused. Try again, and approve it.")
    static let cancelled = EnclaveError(.cancelled, "The prompt was cancelled. Try again, and approve it.")
    static let timedOut = EnclaveError(.timedOut, "The prompt timed out with no answer. Try again, and answer it.")
    package static let keyInvalidated = EnclaveError(
        .keyInvalidated,
        "The key is invalidated for good: the enrolled fingers have changed since it was made. Replace it with "
            + "`enclavectl rotate`, and enrol the new key afresh.")
}
