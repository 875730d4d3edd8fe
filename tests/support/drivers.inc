! The body of a test of the module `ferrozyme` for reals of kind WP, against derivatives in closed form.
module model
  implicit none
  integer, parameter :: wp = WP
  real(wp) :: coupling = 3
contains
  real(wp) function chain(x)
    real(wp), intent(in) :: x(:)
    chain = sum(x**3) + coupling*sum(x(2:)*x(:size(x) - 1))
  end function

  function chain_hessian(x) result(h)
    real(wp), intent(in) :: x(:)
    real(wp) :: h(size(x), size(x))
    integer :: i, j
    do concurrent(i=1:size(x), j=1:size(x))
      h(i, j) = merge(6*x(i), merge(coupling, 0.0_wp, abs(i - j) == 1), i == j)
    end do
  end function

  function chain_gradient(x) result(g)
    real(wp), intent(in) :: x(:)
    real(wp) :: g(size(x))
    g = 3*x**2 + coupling*(eoshift(x, 1) + eoshift(x, -1))
  end function

  subroutine waves(x, y)
    real(wp), intent(in) :: x(:)
    real(wp), intent(out) :: y(:)
    integer :: i, j
    do i = 1, size(y)
      y(i) = i
      do j = 1, size(x)
        y(i) = y(i) + sin(i*x(j))/j
      end do
    end do
  end subroutine

  function waves_jacobian(x, m) result(jac)
    real(wp), intent(in) :: x(:)
    integer, intent(in) :: m
    real(wp) :: jac(m, size(x))
    integer :: i, j
    do concurrent(i=1:m, j=1:size(x))
      jac(i, j) = i*cos(i*x(j))/j
    end do
  end function

  subroutine expect(what, got, want)
    character(*), intent(in) :: what
    real(wp), intent(in) :: got(:), want(:)
    if (all(abs(got - want) <= 200*epsilon(got)*(1 + maxval(abs(want))))) return
    print *, 'FAIL ', what, got, 'expected', want
    error stop 1
  end subroutine
end module

program main
  use ferrozyme
  use model
  implicit none
  integer, parameter :: sizes(*) = [0, 1, 2, 4, 5, 11]
  real(wp) :: x(3) = [1, 2, 3], v(3), y(2), one(1), jac(2, 3), row(1, 3), h(3, 3), pool(24, 6), sheet(24, 24)
  integer :: n, m

  ! Constant shapes choose the width and the mode when the program is compiled.
  call jacobian(waves, x, y, jac)
  call expect('a constant jacobian', [jac], [waves_jacobian(x, 2)])
  call jacobian(waves, x, one, row)
  call expect('a constant row', [row], [waves_jacobian(x, 1)])
  call hessian(chain, x, h)
  call expect('a constant hessian', [h], [chain_hessian(x)])
  call jvp(waves, x, y, x, jac(:, 1))
  call expect('a direction that is the point', jac(:, 1), matmul(waves_jacobian(x, 2), x))
  v = x + 1
  call hessian_vector(chain, x, v, v)
  call expect('a product in place', v, matmul(h, x + 1))

  do n = 1, size(sizes)
    do m = 1, size(sizes)
      call try(sizes(n), sizes(m), 1)
      call try(sizes(n), sizes(m), 2)
      call try(sizes(n), sizes(m), -2)
    end do
  end do
  print '(a)', 'PASS'

contains

  ! The results start as rubbish, and what lies between the elements of a section must be left alone.
  subroutine try(n, m, stride)
    integer, intent(in) :: n, m, stride
    integer :: is(2), js(2), k
    real(wp) :: before(24, 6)
    is = merge([1, n*stride], [24, 25 + n*stride], stride > 0)
    js = merge([1, m*stride], [24, 25 + m*stride], stride > 0)
    pool = reshape([(cos(real(k, wp)), k=1, size(pool))], shape(pool))
    sheet = -77
    before = pool
    call try_all(pool(is(1):is(2):stride, 1), pool(is(1):is(2):stride, 2), pool(is(1):is(2):stride, 3), &
      pool(js(1):js(2):stride, 4), pool(js(1):js(2):stride, 5), pool(js(1):js(2):stride, 6), &
      sheet(js(1):js(2):stride, is(1):is(2):stride))
    if (count(sheet /= -77) /= n*m .or. count(pool /= before) > n + 2*m) error stop 'a neighbour was overwritten'
    if (any(pool(:, [1, 2, 4]) /= before(:, [1, 2, 4]))) error stop 'an input was changed'
  end subroutine

  subroutine try_all(x, v, g, w, y, jv, jac)
    real(wp), intent(in) :: x(:), v(:), w(:)
    real(wp), intent(inout) :: g(:), y(:), jv(:), jac(:, :)
    real(wp) :: value, plain(size(y)), h(size(x), size(x)), hv(size(x))

    call gradient(chain, x, g, value)
    call expect('gradient', [g, value], [chain_gradient(x), chain(x)])
    g = 9; h = 9
    call hessian(chain, x, h, g)
    call expect('hessian', [h, g], [chain_hessian(x), chain_gradient(x)])
    g = 9; hv = 9
    call hessian_vector(chain, x, v, hv, g=g)
    call expect('hessian_vector', [hv, g], [matmul(chain_hessian(x), v), chain_gradient(x)])

    call waves(x, plain)
    call jacobian(waves, x, y, jac)
    call expect('jacobian', [jac, y], [waves_jacobian(x, size(y)), plain])
    y = 9
    call jvp(waves, x, y, v, jv)
    call expect('jvp', [jv, y], [matmul(jac, v), plain])
    y = 9
    call vjp(waves, x, y, w, g)
    call expect('vjp', [g, y], [matmul(w, jac), plain])
  end subroutine
end program
