import Approval
import Keystore
import Platform

/// The agent's logins, one for each token. No PIN is kept, so none can be tried again unasked.
package final class Logins: @unchecked Sendable {
    private struct Entry {
        let login: Login
        let end: Double
    }

    /// Held while a token's PIN is asked for, so that all who wait share one question.
    private final class Turn {
        let lock = Lock()
        var lastFailure: (error: any Error, time: Double)?
    }

    package let keystore: TokenStore
    package let prompts: Prompts
    private let lifetime: Double
    private let state = Lock()
    /// These are by serial.
    private var entries: [String: Entry] = [:]
    private var turns: [String: Turn] = [:]
    private var lastWanted: String?

    package init(keystore: TokenStore, prompts: Prompts, lockAfter seconds: Int?) {
        self.keystore = keystore
        self.prompts = prompts
        lifetime = seconds.map(Double.init) ?? .infinity
    }

    var expires: Bool { lifetime.isFinite }

    /// Runs the body under the login of the key's token, asking for the PIN if there is none.
    package func perform<Result>(_ errand: Errand, _ body: (Login) throws -> Result) throws -> Result {
        let serial = errand.key.token.serial
        if errand.key.needsPINForEachUse { return try body(recording(errand, ask)) }
        let login = try current(serial) ?? recording(errand, logIn)
        do {
            return try body(login)
        } catch  where error.reason == .loginRequired {
            // A change of the token's secret has ended the login.
            drop { $0.login === login }
            return try body(recording(errand, logIn))
        } catch  where error.reason == .tokenRemoved {
            drop { $0.login === login }
            throw error
        }
    }

    /// Forgets every PIN, and with them every approval.
    package func lock() { drop { _ in true } }

    /// Tries the PIN on one token, since each of the others would count it as a wrong one: the locked token that a
    /// request last wanted, or else the first that is locked.
    package func unlock(with pin: PIN) throws {
        let guarded = try keystore.ownTokens().filter { try $0.hasPIN() }
        let locked = guarded.filter { current($0.serial) == nil }
        let wanted = state.withLock { lastWanted }
        guard let token = locked.first(where: { $0.serial == wanted }) ?? locked.first ?? guarded.first else { return }
        keep(try token.login(pin: pin))
    }

    func dropExpired() {
        let now = Host.uptime
        drop { $0.end <= now }
    }

    private func current(_ serial: String) -> Login? {
        state.withLock { entries[serial] }.flatMap { Host.uptime < $0.end ? $0.login : nil }
    }

    private func keep(_ login: Login) {
        let entry = Entry(login: login, end: Host.uptime + lifetime)
        // One that is replaced ends on release, so a request that is using it may finish.
        let replaced = state.withLock { entries.updateValue(entry, forKey: login.token.serial) }
        withExtendedLifetime(replaced) {}
    }

    private func drop(where isOver: (Entry) -> Bool) {
        let ended = state.withLock {
            let ended = entries.filter { isOver($0.value) }
            for serial in ended.keys { entries[serial] = nil }
            return ended
        }
        for entry in ended.values { entry.login.logout() }
    }

    private func recording(_ errand: Errand, _ logIn: (Errand) throws -> Login) throws -> Login {
        do {
            return try logIn(errand)
        } catch {
            errand.record(failure: error)
            throw error
        }
    }

    private func logIn(for errand: Errand) throws -> Login {
        let serial = errand.key.token.serial
        let arrival = Host.uptime
        let turn = state.withLock {
            let turn = turns[serial] ?? Turn()
            turns[serial] = turn
            lastWanted = serial
            return turn
        }
        return try turn.lock.withLock {
            if let login = current(serial) { return login }
            if let failure = turn.lastFailure, failure.time >= arrival { throw failure.error }
            do {
                let login = try ask(for: errand)
                keep(login)
                return login
            } catch  where error.reason != .noPrompt {
                // Another program may have a terminal to ask on, so that failure is not shared.
                turn.lastFailure = (error, Host.uptime)
                throw error
            }
        }
    }

    private func ask(for errand: Errand) throws -> Login {
        let token = try keystore.tokens().first { $0.serial == errand.key.token.serial } ?? errand.key.token
        guard let question = try token.pinQuestion(for: errand.request) else { return try token.login(pin: nil) }
        let typed = try prompts.askForPIN(question, for: errand.request)
        return try token.login(pin: typed.withUnsafeBytes(PIN.init(bytes:)))
    }
}

extension Token {
    /// Nil where the token has no PIN. Nobody is asked for one that cannot help.
    package func pinQuestion(for request: KeyRequest) throws -> String? {
        let status = try pinStatus().user
        guard status.hasPIN else { return nil }
        try checkDevice()
        // A locked PIN is refused whatever it is, in words that name the cure.
        if status.isLocked { _ = try login(pin: PIN("")) }
        let warning = status.hasFailures ? " \(status.triesText)" : ""
        return "\(request.wish).\(warning) Enter the PIN for \(label.asQuotation):"
    }
}
