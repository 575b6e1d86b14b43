/* Every operator that has cases. The includer defines OP(name). */
OP(frame)
OP(frame_grad)
OP(clip)
OP(clip_grad)
OP(requantize)
OP(gaussian)
OP(eigvals)
