/* Every kernel. The includer defines KERNEL(name). */
KERNEL(frame)
KERNEL(frame_grad)
KERNEL(clip)
KERNEL(clip_grad)
KERNEL(requantize)
KERNEL(gaussian)
KERNEL(eigvals)
