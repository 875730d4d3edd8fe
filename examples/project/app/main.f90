! Lets a chain sag. The gradient passes through two other files.
program main
  use chain, only: energy
  use ferrozyme, only: check_gradient, gradient
  implicit none
  real(8) :: heights(5) = -0.1d0, slope(5)
  logical :: ok
  integer :: step

  call check_gradient(energy, heights, ok=ok)
  do step = 1, 1000
    call gradient(energy, heights, slope)
    heights = heights - 0.01d0*slope
  end do
  print '(a,*(f7.3))', 'The weights hang at', heights
  if (.not. (ok .and. norm2(slope) < 1d-8 .and. all(heights < 0))) error stop 'the chain is not at rest'
end program
