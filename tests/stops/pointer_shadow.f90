! The shadow of a pointer component has the right shape, but other strides.
module model
  type :: view
    real(8), pointer :: values(:)
  end type
contains
  real(8) function total(v)
    type(view) :: v
    total = v%values(1)*v%values(2)
  end function
end module

program main
  use enzyme
  use model
  real(8), target :: x(4) = 1, dx(2) = 0
  call enzyme_autodiff(total, view(x(::2)), view(dx))
end program
