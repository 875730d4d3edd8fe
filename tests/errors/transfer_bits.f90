! The bits of an active value, taken with `transfer` as integers of any width or as text, have no derivative.
! error: in `kernels::whole`, the bits
! error: in `kernels::halves`, the bits
! error: in `kernels::text`, the bits
! error: in `kernels::packed`, the bits
module kernels
  implicit none
contains
  subroutine whole(x)
    real(8) :: x(2)
    x(1) = transfer(transfer(x(1), 0_8) + 2_8**52, x(1))
  end subroutine

  subroutine halves(x)
    real(8) :: x(2)
    integer :: words(4)
    words = transfer(x, words)
    words(2) = words(2) + 2**20
    x = transfer(words, x)
  end subroutine

  subroutine text(x)
    real(8) :: x(2)
    character(16) :: bytes
    bytes = transfer(x, bytes)
    x = transfer(bytes(9:)//bytes(:8), x)
  end subroutine

  subroutine packed(x)
    real(8) :: x(2)
    type :: sample
      integer :: count
      real(8) :: value
    end type
    type(sample) :: taken
    character, allocatable :: buffer(:)
    buffer = transfer(sample(2, x(1)), buffer)
    taken = transfer(buffer, taken)
    x(2) = taken%value
  end subroutine
end module

program main
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_dup
  use kernels
  implicit none
  real(8) :: x(2) = 3, dx(2) = 1
  call enzyme_fwddiff(whole, enzyme_dup, x, dx)
  call enzyme_autodiff(halves, enzyme_dup, x, dx)
  call enzyme_fwddiff(text, enzyme_dup, x, dx)
  call enzyme_fwddiff(packed, enzyme_dup, x, dx)
  print *, dx
end program
