import Platform

/// The program that has started the plugin, at the other end of its input and output (c2sp.org/age-plugin).
package final class AgeClient {
    /// Of all that a client sends. age itself allows a header of 2 MiB.
    private static let mostInput = 16 << 20

    private let read: () throws -> Bytes
    private let write: (Bytes) throws -> Void
    private var unread: ArraySlice<UInt8> = []
    private var received = 0

    /// `read` gives some bytes, and none at the end.
    package init(read: @escaping () throws -> Bytes, write: @escaping (Bytes) throws -> Void) {
        self.read = read
        self.write = write
    }

    /// The first phase: all that it says before `done`.
    func commands() throws -> [Stanza] {
        var commands: [Stanza] = []
        while case let command = try Stanza(reading: nextLine), command.words.first != "done" {
            commands.append(command)
        }
        return commands
    }

    /// The body of its `ok`, or nil for any other answer.
    @discardableResult
    func ask(_ words: [String], body: Bytes) throws -> Bytes? {
        try write(Stanza(words, body: body).bytes)
        let answer = try Stanza(reading: nextLine)
        return answer.words.first == "ok" ? answer.body : nil
    }

    /// `culprit` is `internal`, or what is at fault and its number.
    func report(_ failure: any Error, of culprit: [String] = ["internal"]) throws {
        try ask(["error"] + culprit, body: Bytes("\(failure)".printable.utf8))
    }

    func finish() throws { try write(Stanza(["done"]).bytes) }

    private func nextLine() throws -> Bytes {
        var line = Bytes()
        while true {
            let piece = unread.prefix { $0 != 0x0A }
            line += piece
            unread = unread.dropFirst(piece.count)
            if unread.popFirst() != nil { return line }
            unread = try read()[...]
            received += unread.count
            guard !unread.isEmpty, received <= Self.mostInput else {
                throw EnclaveError(
                    .invalidInput, "age's input ended early, or is too long. Check the file, and try again.")
            }
        }
    }
}
