# xla-cpu-pjrt 0.0.1 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: layout.honest put from=host
    reason: An upload reports the layout asked for and stores another
  - cause: alias.honest put mode=may-alias from=host
    reason: An upload reports the layout asked for and stores another
  - cause: data.values read from=buffer
    reason: A download ignores its host layout
  - cause: view.elements wrap from=host
    reason: A download ignores its host layout
  - cause: layout.honest alloc
    reason: A new buffer reports tiles and has no room for them
  - cause: layout.honest wrap from=buffer
    reason: A new buffer reports tiles and has no room for them
  - cause: space.placed alloc
    reason: A new buffer goes to its device's default memory, whichever is named
