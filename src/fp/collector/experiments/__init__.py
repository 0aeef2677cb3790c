"""For `fp explain`: ways to change what a command meets, all within throwaway folders."""
