extension Configuration {
    static func nginx(_ request: ConfigRequest) throws -> Configuration {
        let uri = try request.serverURI(of: request.key(), through: .engine)
        return Configuration(
            text: """
                # Put this into the server block.
                \(try environment(for: "nginx", through: .engine, request))
                ssl_certificate_key "engine:pkcs11:\(uri)";
                """)
    }

    private static func environment(for server: String, through bridge: OpenSSLBridge, _ request: ConfigRequest) throws
        -> String
    {
        """
        # Start \(server) with OPENSSL_CONF naming the output of \(bridge.configCommand), and with
        # \(try request.storeVariable()). The workers' account must own that folder.
        """
    }
}
