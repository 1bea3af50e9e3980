# JAX 0.5.2 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.fresh put mode=copy from=buffer same-space
    via: device_put
    reason: A forced copy on one device aliases its source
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
  - cause: alias.required import mode=alias
    message: storage of its own
    reason: from_dlpack copies a misaligned array when told not to
  - cause: alias.required put mode=alias from=host
    via: asarray
    reason: asarray copies when told not to
  - cause: error.survives put mode=donate from=buffer cross-space
    message: signal 11
    reason: An array that was donated to another device crashes the process
  - cause: compile.same end
    message: elements differ
    reason: A compiled update whose patch is a slice of its base reads its own writes
  - cause: copy.convert put from=host
    type: pred
    message: elements differ
    reason: A true byte other than 1 becomes that number in a type that NumPy lacks
  - cause: copy.convert put
    type: pred
    message: elements differ
    reason: asarray converts a true byte other than 1 as if it were a number
  - cause: copy.fresh put mode=copy from=buffer sharded
    via: device_put
    reason: A forced copy to another sharding shares the shards that stay on their devices
    also:
      - cause: alias.donate put mode=donate from=buffer sharded
        message: expected new storage
        via: device_put
  - cause: shard.values slice sharded
    message: elements differ
    reason: A slice whose result is split clamps the start of each part
  - cause: shard.values
    message: compare with different element types
    reason: An update of a split array does not compile in 64-bit mode
    also:
      - cause: compile.same
        message: compare with different element types
