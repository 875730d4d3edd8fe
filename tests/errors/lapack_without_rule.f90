! error: derivatives pass through `dgesvd`, which has no body in this file
subroutine largest(a, y)
  real(8) :: a(2, 2), y, s(2), unused(1), work(20)
  integer :: info
  call dgesvd('N', 'N', 2, 2, a, 2, s, unused, 1, unused, 1, work, 20, info)
  y = s(1)
end subroutine

program main
  use enzyme
  external :: largest
  real(8) :: a(4) = 1, da(4) = 0, y, dy = 1
  call enzyme_autodiff(largest, enzyme_dup, a, da, enzyme_dup, y, dy)
end program
