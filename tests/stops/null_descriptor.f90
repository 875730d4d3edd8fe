! An implicit interface passes an unallocated array as a null address, and here the hook call cannot see that.
module model
  use enzyme
contains
  subroutine powers(x, y)
    real(8) :: x
    real(8), allocatable :: y(:)
    y = [x, x*x]
  end subroutine
  subroutine tangent(y, dy)
    real(8) :: y(*), dy(*)
    call enzyme_fwddiff(powers, 3d0, 1d0, y, dy)
  end subroutine
end module

program main
  use model
  real(8), allocatable :: y(:), dy(:)
  call tangent(y, dy)
end program
