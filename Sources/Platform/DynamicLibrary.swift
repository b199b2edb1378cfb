/// Libraries that are loaded only when needed, and then for good.
package enum DynamicLibrary {
    /// Fills a C structure that consists of function pointers. `names` gives their symbols in order, between blanks.
    /// A file comes after those that it depends on.
    package static func load<Table: BitwiseCopyable>(files: [String], names: UnsafePointer<CChar>) -> Table? {
        let libraries = files.compactMap { ep_open_library($0) }
        let functions = String(cString: names).split(separator: " ").compactMap { name in
            libraries.lazy.compactMap { dlsym($0, String(name)) }.first
        }
        return functions.withUnsafeBytes {
            $0.count == MemoryLayout<Table>.size ? $0.loadUnaligned(as: Table.self) : nil
        }
    }
}
