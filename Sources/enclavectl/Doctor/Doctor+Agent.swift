import AgentCore
import Enclaves
import Keystore
import Platform

extension Doctor {
    /// Nobody has to use the agent, so nothing about it is a problem.
    func agent() -> [Finding] {
        let socket = Listener.Service.ssh.defaultPath(inStore: keystore.home)
        guard (try? Paths.exists(socket)) == true else {
            return [
                Finding(
                    .ok, "agent",
                    "It is not set up, so ssh will not reach it. For that, run `enclavectl agent --install`.")
            ]
        }
        return AgentStatus(socket: socket, settings: keystore.settings).findings.map {
            Finding($0.level == .ok ? .ok : .warning, $0.topic, $0.text)
        }
    }
}
