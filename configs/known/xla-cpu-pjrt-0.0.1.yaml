# xla-cpu-pjrt 0.0.1 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: layout.honest put from=host
    reason: An upload reports the layout asked for and stores another
    also:
      - cause: alias.honest put mode=may-alias from=host
  - cause: data.values read from=buffer
    reason: A download ignores its host layout
    also:
      - cause: view.elements wrap from=host
  - cause: layout.honest alloc
    reason: A new buffer reports tiles and has no room for them
    also:
      - cause: layout.honest wrap from=buffer
  - cause: space.placed alloc
    reason: A new buffer goes to its device's default memory, whichever is named
