/* Swift throws without unwinding, and keeps frame pointers for debuggers, so unwind tables only take up room. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;
