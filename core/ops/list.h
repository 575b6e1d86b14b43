/* Every operator, in the order in which they are listed. The includer defines OP(name). */
OP(frame)
OP(frame_grad)
OP(clip)
OP(clip_grad)
OP(requantize)
OP(gaussian)
OP(eigvals)
