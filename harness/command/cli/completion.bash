# shellcheck shell=bash
# Completes gpuassay's commands and options from its own help, and file names elsewhere.

_gpuassay() {
  local word=${COMP_WORDS[COMP_CWORD]} earlier=${COMP_WORDS[COMP_CWORD - 1]} commands=() choices="" part
  for part in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $part == -* ]] && break
    commands+=("$part")
  done
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    return
  elif [[ $earlier == --tier ]]; then
    choices="quick full"
  elif [[ $earlier == --binding ]]; then
    choices="cpp python pyopencl pycuda cupy torch jax cuda-core tinygrad boost-compute"
  elif [[ $word == -* ]]; then
    choices=$("$1" "${commands[@]}" --help 2> /dev/null | grep -E '^ +-' | grep -oE -- '--[a-z-]+')
  elif ((${#commands[@]} == COMP_CWORD - 1)); then
    choices=$("$1" "${commands[@]}" --help 2> /dev/null | sed -nE '/^subcommands:/I,$ s/^  ([a-z-]+).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _gpuassay gpuassay
