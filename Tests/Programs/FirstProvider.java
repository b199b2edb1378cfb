import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.Provider;
import java.security.Security;
import java.security.cert.CertificateFactory;
import java.security.spec.X509EncodedKeySpec;
import javax.crypto.KeyAgreement;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocket;
import javax.net.ssl.SSLSession;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;

/** Puts the token before all other providers: FirstProvider CONFIG PIN (agree PEER_DER | fetch PORT | serve PORT). */
public class FirstProvider {
    public static void main(String[] arguments) throws Exception {
        Provider token = Security.getProvider("SunPKCS11").configure(arguments[0]);
        Security.insertProviderAt(token, 1);
        KeyStore keys = KeyStore.getInstance("PKCS11", token);
        keys.load(null, arguments[1].toCharArray());
        switch (arguments[2]) {
            case "agree" -> agree(keys, Path.of(arguments[3]));
            case "fetch" -> fetch(context(keys), Integer.parseInt(arguments[3]));
            case "serve" -> serve(context(keys), Integer.parseInt(arguments[3]));
            default -> throw new IllegalArgumentException(arguments[2]);
        }
        System.out.flush();
    }

    static void agree(KeyStore keys, Path peer) throws Exception {
        KeyAgreement agreement = KeyAgreement.getInstance("ECDH");
        agreement.init(keys.getKey("key", null));
        X509EncodedKeySpec encoded = new X509EncodedKeySpec(Files.readAllBytes(peer));
        agreement.doPhase(KeyFactory.getInstance("EC").generatePublic(encoded), true);
        System.out.write(agreement.generateSecret());
    }

    static SSLContext context(KeyStore keys) throws Exception {
        KeyStore authorities = KeyStore.getInstance("PKCS12");
        authorities.load(null, null);
        try (InputStream file = Files.newInputStream(Path.of("ca.pem"))) {
            authorities.setCertificateEntry("ca", CertificateFactory.getInstance("X.509").generateCertificate(file));
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(authorities);
        KeyManagerFactory identity = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        identity.init(keys, null);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(identity.getKeyManagers(), trust.getTrustManagers(), null);
        return context;
    }

    /** Prints the server's page once for each version of TLS. */
    static void fetch(SSLContext context, int port) throws IOException {
        for (String version : new String[] {"TLSv1.2", "TLSv1.3"}) {
            try (SSLSocket socket = (SSLSocket) context.getSocketFactory().createSocket("127.0.0.1", port)) {
                socket.setEnabledProtocols(new String[] {version});
                socket.getOutputStream().write("GET / HTTP/1.0\r\n\r\n".getBytes());
                socket.getInputStream().transferTo(System.out);
            }
        }
    }

    /** Answers each client with the version of TLS and the client's name. */
    static void serve(SSLContext context, int port) throws IOException {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        SSLServerSocket server = (SSLServerSocket) context.getServerSocketFactory().createServerSocket(port, 8, loopback);
        server.setNeedClientAuth(true);
        System.out.println("listening");
        while (true) {
            try (SSLSocket socket = (SSLSocket) server.accept()) {
                BufferedReader request = new BufferedReader(new InputStreamReader(socket.getInputStream()));
                request.lines().takeWhile(line -> !line.isEmpty()).forEach(System.out::println);
                SSLSession session = socket.getSession();
                String page = session.getProtocol() + " " + session.getPeerPrincipal();
                socket.getOutputStream().write(("HTTP/1.0 200 OK\r\n\r\n" + page).getBytes());
            }
        }
    }
}
