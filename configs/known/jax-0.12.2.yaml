# JAX 0.12.2 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.fresh put mode=copy from=host
    via: device_put
    reason: A forced upload aliases an aligned NumPy array
    also:
      # A host array with strides in bytes is never to be shared, so its upload is forced in any mode.
      - cause: alias.honest put mode=may-alias from=host
        message: expected new storage
        via: device_put
      # Shards are gathered in a NumPy array that JAX keeps, and uploaded from there each time.
      - cause: alias.honest put mode=may-alias from=buffer sharded
        message: expected new storage
        via: device_put
  - cause: alias.required put mode=alias from=host
    via: asarray
    reason: asarray copies when told not to
  - cause: copy.anywhere put from=buffer cross-space
    message: Memory kind mismatch
    reason: An array in host memory cannot be put on its own device
    also:
      - cause: alias.donate put from=buffer cross-space
        message: Memory kind mismatch
      - cause: copy.convert put from=buffer cross-space
        message: Memory kind mismatch
      - cause: limits.size put from=buffer cross-space
        message: Memory kind mismatch
  - cause: error.survives update mode=donate
    message: signal 6
    reason: A donated update of an array in host memory aborts the process
  - cause: copy.anywhere update
    message: memory_space
    reason: An array that leaves host memory in a given layout is still typed as there
    also:
      - cause: limits.size update
        message: memory_space
      - cause: alias.donate update
        message: memory_space
  - cause: copy.anywhere
    message: Unsupported layout used for PjRt CPU buffers
    reason: An array that was given a layout in host memory cannot be copied out of it
    also:
      - cause: alias.donate
        message: Unsupported layout used for PjRt CPU buffers
      - cause: limits.size
        message: Unsupported layout used for PjRt CPU buffers
      - cause: layout.clamp
        message: Unsupported layout used for PjRt CPU buffers
      - cause: layout.equivalent
        message: Unsupported layout used for PjRt CPU buffers
      - cause: copy.convert
        message: Unsupported layout used for PjRt CPU buffers
  - cause: copy.fresh put mode=copy from=buffer sharded
    via: device_put
    reason: A forced copy to another sharding shares the shards that stay on their devices
    also:
      - cause: alias.donate put mode=donate from=buffer sharded
        message: expected new storage
        via: device_put
  - cause: shard.values put from=buffer sharded
    message: memory kind does not match sharding's
    reason: A resharding cannot change both the order of its devices and their kind of memory
  - cause: shard.values put from=buffer sharded
    message: Unsupported layout used for PjRt CPU buffers
    reason: An array in host memory cannot be split over devices
  - cause: shard.values put from=buffer sharded
    message: Memory kind mismatch
    reason: A replicated array cannot be put in the host memory of one of its devices
  - cause: copy.anywhere slice from=buffer
    message: memory_space
    reason: An array that is copied from host memory to its own device is still typed as there
  - cause: copy.convert put from=host
    type: pred
    message: elements differ
    reason: A true byte other than 1 becomes that number in a type that NumPy lacks
